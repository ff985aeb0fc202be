package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestPauseAfter(t *testing.T) {
	a := newCluster(t, size(1, 2))
	a.orchd(2, "run", "update", "pause_after=canry").says(`did you mean "canary"?`)
	a.orchd(0, "plan", "update", "pause_after=canary").says("the run pauses after the first")
	a.orchd(6, "run", "update", "batch=2", "pause_after=control-planes,canary,workers").says("Paused (after control-planes)", "orchd resume")
	a.wantReboots("cp1")
	a.orchd(4, "run", "update").says("was paused")
	a.orchd(4, "resume", "--at-boot")
	if events := a.orchd(6, "resume", "-o", "json").events(); events[len(events)-1].Result != "paused" {
		t.Errorf("the last event is %+v", events[len(events)-1])
	}
	if reboots := a.Report().Reboots; len(reboots) != 2 {
		t.Errorf("these rebooted: %q; want cp1 and the canary", reboots)
	}
	a.wantCordons()
	a.orchd(0, "resume") // after the last group there is nothing to pause before
	a.wantReboots("cp1", "worker1", "worker2")
}

func TestPauseFromAnyMachine(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"), withConfig(`
hooks:
  pre-reboot: [cmd.local: "echo >waiting; until rm go 2>/dev/null; do sleep 0.05; done; rm waiting"]
`))
	a.orchd(0, "pause").says("No run is live")
	config, err := os.ReadFile(a.ConfigPath())
	if err != nil {
		t.Fatal(err)
	}
	elsewhere := a.ConfigPath() + ".elsewhere"
	if err := os.WriteFile(elsewhere, []byte(strings.Replace(string(config), "state_dir: state", "state_dir: elsewhere", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	a.orchd(0, "runs", "--config", elsewhere)

	for i, command := range [][]string{{"run", "update"}, {"resume"}} {
		run := a.start(command...)
		if !eventually(func() bool { _, err := os.Stat(a.dir + "/waiting"); return err == nil }) {
			t.Fatal("no host started")
		}
		a.orchd(0, slices.Concat([]string{"pause"}, [][]string{nil, {"--config", elsewhere}}[i])...).says("starts no further host")
		a.write("go", "")
		run.exits(6).says("Paused (asked on")
		if reboots := a.Report().Reboots; len(reboots) != i+1 {
			t.Errorf("after pause %d, these have rebooted: %q", i+1, reboots)
		}
		a.wantCordons()
	}
	a.orchd(0, "runs", "--config", elsewhere).neverSays("update")
}

func TestResumeTakesNewTimeouts(t *testing.T) {
	a := newCluster(t, plainHosts(1))
	a.write("slow.yaml", `
params: {patience: {type: duration, default: 1ms}, word: {default: a}, extra: {type: duration, default: 0s}}
states:
  slow:
    steps:
      - {cmd.local: sleep 0.2, timeout: "${{ params.patience }}"}
      - {cmd.local: test -e mended}
      - {cmd.local: sleep 0.2, timeout: "${{ params.patience }}"}
      - {cmd.local: "true", when: params.extra > duration('0s')}
`)
	a.orchd(1, "run", "slow.yaml").says("timed out after 1ms")
	a.orchd(2, "resume", "patiense=1m").says(`did you mean "patience"?`)
	a.orchd(2, "resume", "word=1m").says("parameters are fixed")
	a.orchd(2, "resume", "extra=1m").says("would change the run's steps")
	a.orchd(1, "resume", "patience=1m").neverSays("timed out")
	a.write("mended", "")
	a.orchd(0, "resume")
}
