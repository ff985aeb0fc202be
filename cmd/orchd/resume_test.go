package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"orchd/cmd/internal/sandbox"
)

// gate is a script that logs its start, waits for the test to call open, and logs its end.
const gate = `logger begin; until test -e /etc/open; do sleep 0.05; done; logger end; echo through`

const gatedPreReboot = "hooks:\n  pre-reboot: [{cmd.run: '" + gate + "'}]\n  cleanup: [{cmd.run: logger cleanup}]\n"

// open lets the gate on a host go.
func (a *admin) open(host string) {
	a.t.Helper()
	a.onHost(host, "touch /etc/open")
}

func (a *admin) onHost(host, script string) {
	a.t.Helper()
	if err := a.Shell(host, script); err != nil {
		a.t.Fatal(err)
	}
}

// elsewhere returns the flag that stands for another admin node: the same cluster, another state folder.
func (a *admin) elsewhere() string {
	config, err := os.ReadFile(a.ConfigPath())
	if err != nil {
		a.t.Fatal(err)
	}
	var kept []string
	for line := range strings.Lines(string(config)) {
		if !strings.HasPrefix(line, "state_dir:") {
			kept = append(kept, line)
		}
	}
	path := filepath.Join(filepath.Dir(a.ConfigPath()), "elsewhere.yaml")
	if err := os.WriteFile(path, []byte(strings.Join(kept, "")+"state_dir: elsewhere\n"), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return "--config=" + path
}

func (a *admin) wantLog(lines ...string) {
	a.t.Helper()
	if got := a.story(sandbox.EventLog); !slices.Equal(got, lines) {
		a.t.Errorf("logged: got %q, want %q", got, lines)
	}
}

func (a *admin) journal() string {
	paths, _ := filepath.Glob(filepath.Join(a.stateDir(), "runs", "*", "journal.jsonl"))
	return paths[len(paths)-1]
}

func TestKilledRunBlocksOthersAndResumesItsScript(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(gatedPreReboot))
	run := a.start("run", "update")
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	a.orchd(4, "run", "update").says("(update)", "has held the cluster for")
	a.orchd(4, "run", "update", a.elsewhere()).says("(update)", "has held the cluster for")
	a.orchd(0, "runs").says("running")
	a.orchd(0, "show").says("pre-reboot: cmd.run running")

	run.kill()
	a.orchd(0, "runs").says("killed")
	a.orchd(4, "run", "update").says("orchd resume", "orchd abort")
	resume := a.start("resume")
	a.open("worker1")
	resume.exits(0)
	a.wantLog("worker1 begin", "worker1 end", "worker1 cleanup")
	a.wantReboots("worker1")
	a.wantCordons()
	a.orchd(0, "show").says("| through")
	a.orchd(0, "resume").says("nothing to resume")
	a.onHost("worker1", "test $(ls /run/orchd | grep -c "+filepath.Base(filepath.Dir(a.journal()))+") = 0")
}

func TestKillDuringTheRebootDoesNotRepeatIt(t *testing.T) {
	a := newCluster(t, workersOnly, faults("stale-ready=worker1"))
	run := a.start("run", "update")
	a.awaitEvent(sandbox.EventReboot, "worker1 reboot")
	run.kill()
	a.orchd(0, "resume")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
}

func TestResumeIgnoresLaterEdits(t *testing.T) {
	a := newCluster(t, plainHosts(1), withConfig("pillar: {values: {word: first}}"))
	const text = `states:
  s:
    target: "*"
    steps:
      - cmd.run: logger once
      - cmd.run: test -e /etc/open
      - cmd.run: {argv: [logger, "${{ pillar.word }} file"]}
`
	file := a.write("own.yaml", text)
	a.orchd(1, "run", file)
	a.write("own.yaml", strings.ReplaceAll(text, " file", " edit"))
	config, _ := os.ReadFile(a.ConfigPath())
	if err := os.WriteFile(a.ConfigPath(), bytes.ReplaceAll(config, []byte("first"), []byte("second")), 0o600); err != nil {
		t.Fatal(err)
	}
	a.open("worker1")
	a.orchd(0, "resume")
	a.wantLog("worker1 once", "worker1 first file")
}

func TestResumeDrainsAgainAfterTheCordonWasLifted(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), faults("uncordon-after-drain=worker1"))
	a.orchd(1, "run", "update")
	a.orchd(0, "resume").says("kube.cordon changed", "kube.drain")
	a.wantReboots("worker1")
	a.wantCordons()
}

func TestUnknownOutcomeIsTheOperatorsChoice(t *testing.T) {
	for flag, want := range map[string][]string{
		"--retry": {"worker1 script", "worker1 script", "worker1 next"},
		"--skip":  {"worker1 script", "worker1 next"},
	} {
		t.Run(flag, func(t *testing.T) {
			a := newCluster(t, plainHosts(1))
			a.orchd(1, "run", a.write("own.yaml", `states:
  s:
    target: "*"
    steps:
      - cmd.run: logger script; test -e /etc/again || { touch /etc/again; systemctl reboot; sleep 600; }
        retry: 3
      - cmd.run: logger next
`)).says("unknown", "--retry", "--skip")
			a.orchd(1, "resume").says("--retry", "--skip")
			a.orchd(0, "resume", flag)
			a.wantLog(want...)
		})
	}
}

func TestSignalsLetTheHostInFlightFinish(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			a := newCluster(t, plainHosts(2))
			run := a.start("run", a.write("own.yaml", "states: {s: {target: '*', batch: 1, cmd.run: '"+gate+"'}}"))
			a.awaitEvent(sandbox.EventLog, "worker1 begin")
			run.signal(signal).await("Interrupted")
			a.open("worker1")
			run.exits(130).says("orchd resume")
			a.wantLog("worker1 begin", "worker1 end")
		})
	}
}

func TestInterruptDuringTheDrainPutsTheNodeBack(t *testing.T) {
	a := newCluster(t, workersOnly, faults("slow-pod=worker1"))
	run := a.start("run", "update", "--limit", "worker1")
	a.awaitEvent(sandbox.EventCordon, "worker1 cordon")
	run.signal(os.Interrupt).exits(130)
	a.wantReboots()
	a.wantCordons()
	a.orchd(4, "run", "update").says("interrupted")
}

func TestSecondInterruptExitsAndAbortCleansUp(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(gatedPreReboot))
	run := a.start("run", "update")
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	run.signal(os.Interrupt).await("Interrupted").signal(os.Interrupt).exits(130)
	a.wantCordons("worker1")

	a.start("abort").await("is still running").signal(os.Interrupt).exits(130)
	a.wantCordons("worker1")
	a.orchd(0, "abort", "--kill").says("was killed")
	a.wantLog("worker1 begin", "worker1 cleanup")
	a.wantReboots()
	a.wantCordons()
	a.orchd(0, "resume").says("aborted")
}

func TestAbortLeavesABrokenNodeAndNamesIt(t *testing.T) {
	a := newCluster(t, workersOnly, faults("never-returns=worker1"))
	a.orchd(1, "run", "update", "reboot_timeout=1s", "--limit", "worker1")
	a.orchd(0, "abort").says("worker1 stays cordoned")
	a.wantCordons("worker1")
}

func TestAbortLeavesAControlPlaneThatOnlyLooksWell(t *testing.T) {
	a := newCluster(t, size(1, 1), faults("scheduler-down-after-reboot=cp1"))
	a.orchd(1, "run", "update", "validate_timeout=1s")
	a.orchd(0, "abort").says("cp1 stays cordoned", "kube-scheduler")
	a.wantCordons("cp1")
}

func TestAbortOfADamagedRunSparesANodeUnderAScript(t *testing.T) {
	a := newCluster(t, size(1, 2), upToDate("cp1", "worker2"), withConfig(gatedPreReboot))
	run := a.start("run", "update")
	a.awaitEvent(sandbox.EventLog, "worker1 begin")
	run.kill()
	if err := os.WriteFile(a.journal(), []byte("damage\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	a.orchd(0, "abort").says("worker1 stays cordoned", "still running")
	a.wantCordons("worker1")
}

func TestAnotherAdminNodeFinishesTheWork(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig("hooks: {pre-reboot: [{cmd.run: logger stop}], post-reboot: [{cmd.run: test -e /etc/open}]}"))
	a.orchd(1, "run", "update", "--limit", "worker2")
	a.wantCordons("worker2")
	a.open("worker1")
	a.open("worker2")
	a.orchd(0, "run", "update", a.elsewhere())
	a.wantLog("worker2 stop", "worker1 stop")
	if got := a.story(sandbox.EventUncordon, sandbox.EventReboot); !slices.Equal(got, []string{"worker2 reboot", "worker2 uncordon", "worker1 reboot", "worker1 uncordon"}) {
		t.Errorf("got %q", got)
	}
	a.orchd(2, "resume").says("has started since")
}

func TestDamagedJournal(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig("hooks: {pre-reboot: [{cmd.run: 'false'}]}"))
	a.orchd(1, "run", "update", "--limit", "worker1")
	sound, _ := os.ReadFile(a.journal())
	rewrite := func(content []byte) {
		if err := os.WriteFile(a.journal(), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rewrite(append(slices.Clone(sound), `{"v":1,"crc32":12,"rec`...))
	a.orchd(0, "show").says("failed")

	rewrite(bytes.Replace(sound, []byte(`"kube.drain"`), []byte(`"kube.drein"`), 1))
	a.orchd(1, "resume").says("is damaged", "orchd abort")
	a.orchd(4, "run", "update").says("is damaged")
	a.wantCordons("worker1")
	a.orchd(0, "abort").says("no clean-up step was run")
	a.wantCordons()
	a.orchd(0, "runs").says("aborted")
}

func TestClosedOutputDoesNotEndARun(t *testing.T) {
	a := newCluster(t, plainHosts(2))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	run := a.command("run", a.write("own.yaml", "states: {s: {target: '*', batch: 1, cmd.run: logger ran}}"))
	run.cmd.Stdout = writer
	run.start().exits(0)
	a.wantLog("worker1 ran", "worker2 ran")
}

// The stored run failed on its second host. It must open, and resume, in every later release.
func TestRunOfTheFirstFormatResumes(t *testing.T) {
	a := newAdmin(t)
	if err := os.CopyFS(filepath.Join(a.dir, "state"), os.DirFS("../../testdata/formats/state-v1")); err != nil {
		t.Fatal(err)
	}
	config := "--config=" + a.write("orchd.yaml", "kubernetes: false\nstate_dir: state\n")
	var shown struct {
		Status string
		States []struct{ Name string }
	}
	if err := json.Unmarshal([]byte(a.orchd(0, "show", "-o", "json", config).stdout.String()), &shown); err != nil || shown.Status != "failed" || len(shown.States) == 0 {
		t.Fatalf("got %+v, %v", shown, err)
	}
	a.write("mended", "")
	a.orchd(0, "resume", config)
	if got, _ := os.ReadFile(filepath.Join(a.dir, "greetings")); string(got) != "hello worker2 1.30\n" {
		t.Errorf("got %q", got)
	}
}
