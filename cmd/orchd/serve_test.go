package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
)

// withServer gives two operators, whose tokens are their names. hook keeps a host waiting while the file hold is there.
func withServer(hook string) option {
	return func(a *admin, o *sandbox.Options) {
		a.write("hold", "")
		withConfig(`
hooks: {`+hook+`: [cmd.local: "echo >>waiting; while [ -e hold ]; do sleep 0.05; done"]}
serve:
  listen: 127.0.0.1:0
  approval: {required: [removal]}
  users:
    operator-a: {role: operator, token_file: `+a.write("a.token", "operator-a\n")+`}
    operator-b: {role: operator, token_file: `+a.write("b.token", "operator-b\n")+`}
`)(a, o)
	}
}

type served struct {
	*process
	url string
}

type servedRequest struct{ ID, State, Run, Result, Note string }

func (a *admin) serve() served {
	p := a.start("serve").await("Serving on")
	return served{p, regexp.MustCompile(`http://\S+`).FindString(p.stdout.String())}
}

func (s served) call(user, method, path, body string) (request servedRequest) {
	s.t.Helper()
	call, _ := http.NewRequest(method, s.url+"/api/v1"+path, strings.NewReader(body))
	call.Header.Set("Authorization", "Bearer "+user)
	response, err := http.DefaultClient.Do(call)
	if err != nil {
		s.t.Fatalf("%v\n%s", err, s.output())
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode >= 300 || len(text) > 0 && json.Unmarshal(text, &request) != nil {
		s.t.Fatalf("%s %s: %d %s", method, path, response.StatusCode, text)
	}
	return request
}

func (s served) reaches(id, state, result string) (request servedRequest) {
	s.t.Helper()
	eventually(func() bool {
		request = s.call("operator-a", "GET", "/requests/"+id, "")
		return slices.Contains([]string{state, "finished", "refused"}, request.State)
	})
	if request.State != state || request.Result != result {
		s.t.Fatalf("got %+v, want %s %s\n%s", request, state, result, s.output())
	}
	return request
}

func (a *admin) awaitHook() {
	a.t.Helper()
	if !eventually(func() bool { return os.Remove(filepath.Join(a.dir, "waiting")) == nil }) {
		a.t.Fatal("no host reached the hook")
	}
}

func (a *admin) releaseHook() { os.Remove(filepath.Join(a.dir, "hold")) }

func TestAnApprovedRemovalFinishesAlthoughTheServerIsKilled(t *testing.T) {
	a := newCluster(t, size(1, 3), withServer("remove-pre-reboot"))
	s := a.serve()
	removal := s.call("operator-a", "POST", "/requests", `{"orchestration": "removal", "params": {"target": "worker3"}}`)
	s.kill()

	s = a.serve()
	s.reaches(removal.ID, "awaiting_approval", "")
	a.wantUntouched()
	s.call("operator-b", "POST", "/requests/"+removal.ID+"/approve", "")
	s.kill() // The run may have begun, or be just about to.

	s = a.serve()
	a.awaitHook()
	run := s.reaches(removal.ID, "running", "").Run
	s.kill()
	a.releaseHook()

	s = a.serve()
	if got := s.reaches(removal.ID, "finished", "ok").Run; got != run {
		t.Errorf("it finished as run %s, and began as %s", got, run)
	}
	if story := a.story(sandbox.EventPowerOff); !slices.Equal(story, []string{"worker3 poweroff"}) {
		t.Errorf("the sandbox saw %q", story)
	}
	if runs := a.orchd(0, "runs").says(run + " ").stdout.String(); strings.Count(runs, "removal") != 1 {
		t.Errorf("the runs are:\n%s", runs)
	}
	s.signal(syscall.SIGTERM).exits(0)
}

func TestAStoppedServerLetsItsHostFinishAndGoesOnLater(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"), withServer("pre-reboot"))
	s := a.serve()
	update := s.call("operator-a", "POST", "/requests", `{"orchestration": "update"}`)
	a.awaitHook()
	run := s.reaches(update.ID, "running", "").Run
	s.signal(syscall.SIGTERM)
	if !eventually(func() bool {
		return strings.Contains(a.orchd(0, "show", "-o", "json").output(), "the server is stopping")
	}) {
		t.Fatal("the run was not asked to pause")
	}
	a.releaseHook()
	s.exits(0)
	if reboots := a.Report().Reboots; len(reboots) != 1 {
		t.Fatalf("these have rebooted: %q; want the one that was in flight", reboots)
	}
	a.wantCordons()

	// An operator's pause is not lifted, even if the server is killed before it takes effect.
	a.write("hold", "")
	s = a.serve()
	a.awaitHook()
	s.call("operator-b", "POST", "/runs/"+run+"/pause", "")
	s.kill()
	a.releaseHook()
	s = a.serve()
	s.reaches(update.ID, "paused", "killed")
	s.call("operator-b", "POST", "/runs/"+run+"/resume", "")
	s.reaches(update.ID, "finished", "ok")
	a.wantReboots("worker1", "worker2", "worker3")
	a.wantCordons()
	s.kill()
}

func TestTheServerResumesAfterItsOwnHostsReboot(t *testing.T) {
	a := newCluster(t, workersOnly, faults("self=worker1"), withServer("pre-reboot"), func(_ *admin, o *sandbox.Options) { o.RebootTime = 2 * time.Second })
	a.releaseHook()
	s := a.serve()
	update := s.call("operator-a", "POST", "/requests", `{"orchestration": "update"}`)
	a.awaitEvent(sandbox.EventReboot, "worker1 reboot")
	s.signal(syscall.SIGTERM).await("stopping")
	_ = s.cmd.Process.Kill() // as a shutdown does, unless it has ended by now
	_ = s.cmd.Wait()
	s = a.serve()
	s.reaches(update.ID, "finished", "ok")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
	s.kill()
}
