package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/sandbox"
	"orchd/cmd/orchd/internal/view"
)

func TestExecPrintsEachAnswerOnce(t *testing.T) {
	a := newCluster(t, plainHosts(5), faults("down=worker5"), withConfig("pillar: {values: {password: hunter2-hunter2}}"))
	a.on("echo same >/etc/x", "worker2", "worker4")
	a.on(`printf 'hunter2-hunter2 \a' >/etc/x`, "worker3")
	got := a.orchd(1, "exec", "*", "--batch", "1", "--", "cat", "/etc/x").stdout.String()
	const want = "worker2, worker4: ok\n  same\nworker3: ok\n  ******** \uFFFD\nworker1: exit status 1\n  cat: "
	if !strings.HasPrefix(got, want) || !strings.Contains(got, "\nworker5: unreachable") {
		t.Errorf("got\n%s", got)
	}

	var answers view.Answers
	a.must(json.Unmarshal([]byte(a.orchd(1, "exec", "L@worker1,worker2,worker5", "-o", "json", "--", "test", "-e", "/etc/x").stdout.String()), &answers))
	unreachable := answers.Hosts[2].Error
	wantHosts := []view.Answer{{Host: "worker1", Status: new(1)}, {Host: "worker2", Status: new(0)}, {Host: "worker5", Error: unreachable}}
	if diff := cmp.Diff(wantHosts, answers.Hosts); diff != "" || answers.Result != "failed" || unreachable == "" {
		t.Errorf("%+v\n%s", answers, diff)
	}
	a.orchd(0, "runs").says(answers.Run, "test -e /etc/x")
}

func TestExecPassesArgumentsAsTyped(t *testing.T) {
	a := newCluster(t, plainHosts(1))
	args := []string{"a b", "", "$HOME", "*", "it's", `\n`, "x\ny", "--batch", "a=b", "${{ 1 }}", "1.30", "é,;", "~"}
	got := a.orchd(0, append([]string{"exec", "worker1", "-o", "json", "--", "sh", "-c", `printf '<%s>' "$@"`, "sh"}, args...)...)
	var answers view.Answers
	a.must(json.Unmarshal([]byte(got.stdout.String()), &answers))
	if want := "<" + strings.Join(args, "><") + ">"; answers.Hosts[0].Output != want {
		t.Errorf("got %q, want %q", answers.Hosts[0].Output, want)
	}
	a.orchd(1, "exec", "worker1", "--timeout", "200ms", "--", "sleep", "100").says("worker1: timed out after 200ms")
	a.orchd(1, "exec", "worker1", "--", "uname | wc").says("exit status 127")
}

func TestExecRefusesWhatItCannotRead(t *testing.T) {
	a := newCluster(t, plainHosts(2))
	for words, args := range map[string][]string{
		"after --":            {"worker1", "logger", "x"},
		"flags go after --":   {"worker1", "uname", "-r"},
		"name the hosts":      {"", "--", "logger", "x"},
		"one argument":        {"worker1", "worker2", "--", "logger", "x"},
		"flags go before":     {"worker1", "--", "--batch", "1", "logger", "x"},
		`no host "wroker1"`:   {"wroker1", "--", "logger", "x"},
		"matches no host":     {"db*", "--", "logger", "x"},
		`parameter "batch"`:   {"*", "--batch", "0", "--", "logger", "x"},
		`parameter "timeout"`: {"*", "timeout=soon", "--", "logger", "x"},
	} {
		a.orchd(2, append([]string{"exec"}, args...)...).says(words).neverSays("exec.yaml")
	}
	a.wantLog()
}

func TestExecLeavesOtherRunsAlone(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(gatedPreReboot))
	run := a.start("run", "update")
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	a.orchd(0, "exec", "*", "--", "true").says("cp1, worker1, worker2: ok")
	run.kill()
	a.orchd(1, "exec", "*", "--", "false")
	a.open("worker1")
	a.orchd(0, "resume")
	a.wantReboots("worker1")

	webhook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the webhook was called") }))
	defer webhook.Close()
	a.extendConfig("notify: {webhook: {url: " + webhook.URL + "}, textfile: " + a.dir + "/orchd.prom}")
	a.orchd(1, "exec", "cp1", "--", "false")
	if _, err := os.Stat(a.dir + "/orchd.prom"); err == nil {
		t.Error("the textfile was written")
	}
	a.orchd(0, "resume").says("nothing to resume")
	a.orchd(0, "prune", "--keep", "1").says("Runs deleted: 2")
}
