package server

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/queue"
)

func TestTheFirstFormatOpensAndItsQueueGoesOn(t *testing.T) {
	r := prepare(t, plainHosts(1), "")
	folder := filepath.Join(r.stateDir(), "serve")
	r.must(os.CopyFS(folder, os.DirFS("../../../../testdata/formats/serve-v1")))
	r.must(os.WriteFile(filepath.Join(folder, "requests/7.json"), []byte(`{"vers`), 0o600))
	r.start()
	r.finishes("3", "ok")
	r.wantLogged("worker1 stored")
	if got := r.request("2"); got.By != asker || !got.NeedsApproval || got.Plan.States[0].Name != "note" {
		t.Errorf("got %+v", got)
	}
	if got, want := r.audited("1"), []string{asker + " request", "(server) start", approver + " pause"}; len(got) < 3 || !slices.Equal(got[:3], want) {
		t.Errorf("the audit log has %q, want %q", got, want)
	}
	if id := r.ask("note", "").ID; id != "8" {
		t.Errorf("the request after a damaged one is %s", id)
	}

	r.stop()
	r.must(os.WriteFile(filepath.Join(folder, "requests/7.json"), []byte(`{"version": 2, "content": {}}`), 0o600))
	if _, err := Open(t.Context(), *r.runner()); err == nil || !strings.Contains(err.Error(), "newer orchd") {
		t.Errorf("with a newer format: %v", err)
	}
}

// stopDuring stops the server while the request's first host is in flight.
func (r *rig) stopDuring(request queue.Detail) {
	go r.stop()
	r.await("the pause", func() bool {
		return strings.Contains(r.do(watcher, "GET /api/v1/runs/"+request.Run, "").body, "the server is stopping")
	})
	r.do(asker, "POST /api/v1/requests", `{"orchestration": "note"}`).is(503)
	r.remove("hold")
	r.stop()
}

func TestARunThatStoppedLongAgoIsLeftToAnOperator(t *testing.T) {
	r := newRig(t, plainHosts(2), "")
	request := r.held("")
	r.stopDuring(request)
	long := time.Now().Add(-runner.BootGrace - time.Minute)
	r.must(os.Chtimes(r.storedRun(request.Run).Journal(), long, long))
	r.start()
	if note := r.reaches(request.ID, queue.Paused).Note; !strings.Contains(note, "more than an hour ago") {
		t.Errorf("the note is %q", note)
	}
	r.wantLogged("worker1 hello")
	r.onRun("resume", request.Run).is(202)
	r.finishes(request.ID, "ok")
	r.wantLogged("worker1 hello", "worker2 hello")
}

func TestARunThatWasNamedButNeverStoredStartsAfresh(t *testing.T) {
	r := newRig(t, plainHosts(2), "")
	request := r.held("")
	r.stopDuring(request)
	r.must(os.RemoveAll(filepath.Dir(r.storedRun(request.Run).Journal())))
	r.start()
	if r.finishes(request.ID, "ok").Run == request.Run {
		t.Error("it still names the run that is not there")
	}
}

// decliner notes the plan that a run makes under its lock, and says no to it.
type decliner struct {
	terminal
	hash string
}

func (*decliner) Attended() bool { return true }

func (d *decliner) Approve(_ context.Context, p *runner.Proposal) bool {
	d.hash = p.Hash
	return false
}

// An approval rests on this, and a run finds its hosts in one of several ways.
func TestAPlanHasTheHashOfItsRun(t *testing.T) {
	options := cluster(2)
	options.Spares = 1
	r := newRig(t, options, "")
	r.finishes(r.ask("backup", "").ID, "ok")
	for _, words := range []string{"backup", "defrag force=true", "join target=spare1 role=worker", "force-removal target=worker2"} {
		fields := strings.Fields(words)
		request, asked := runner.Request{Orchestration: fields[0], Args: fields[1:]}, &decliner{}
		planned, err := r.runner().Plan(t.Context(), request)
		r.must(err)
		if _, err := r.runner().Run(t.Context(), request, asked); asked.hash != planned.Hash {
			t.Errorf("%s: planned as %q, and run as %q: %v", words, planned.Hash, asked.hash, err)
		}
	}
}
