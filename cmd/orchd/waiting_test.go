package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// gap is far more than the host in flight needs to finish.
const gap = 20 * time.Second

// waitInMidRoll returns an update that has finished one worker and waits for its window.
func waitInMidRoll(t *testing.T, closedFor time.Duration, more ...string) (a *admin, run *process, done string) {
	a = newCluster(t, size(1, 4), upToDate("cp1", "worker3", "worker4"), withTiming(gatedPreReboot+
		"  update-pre-orchestration: [cmd.run: uptime || true]\n  post-run: [cmd.local: echo $ORCHD_RESULT >>ended]\n"))
	run = a.startBeforeAGap(closedFor, append([]string{"run", "update", "wait=true"}, more...)...)
	for _, host := range []string{"worker1", "worker2", "worker3", "worker4"} {
		a.open(host)
	}
	run.await("with the cluster unlocked")
	if reboots := a.Report().Reboots; len(reboots) != 1 {
		t.Fatalf("reboots: %q, want only the host that was in flight", reboots)
	}
	a.wantCordons()
	return a, run, a.Report().Reboots[0]
}

func TestARollThatWaitsForItsWindowHoldsNothing(t *testing.T) {
	a, run, _ := waitInMidRoll(t, time.Hour)
	own := a.write("own.yaml", "states: {s: {target: cp1, cmd.run: 'true'}}")
	a.orchd(4, "abort").says("is waiting for its window")
	a.orchd(0, "run", own, a.elsewhere())
	a.orchd(0, "run", own)
	run.signal(os.Interrupt).exits(130)
	a.orchd(0, "runs").says("interrupted")
	if ended, err := os.ReadFile(a.dir + "/ended"); !strings.HasSuffix(string(ended), "interrupted\n") {
		t.Errorf("post-run said %q, %v", ended, err)
	}
}

func TestARollGoesOnWhenItsWindowOpensAgain(t *testing.T) {
	a, run, _ := waitInMidRoll(t, gap)
	run.exits(0).says("Resuming run").neverSays("planning afresh")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
}

func TestARollThatWasOvertakenWhileItWaitedPlansAfresh(t *testing.T) {
	a, run, done := waitInMidRoll(t, gap)
	next := map[string]string{"worker1": "worker2", "worker2": "worker1"}[done]
	run.signal(syscall.SIGSTOP) // The window must not open on it before the removal is through.
	a.orchd(0, "remove", next, "--force", "--yes", "--replacement", "none", a.elsewhere())
	run.signal(syscall.SIGCONT).exits(0).says("planning afresh")
	a.wantReboots(done)
	a.wantCordons()
	a.orchd(0, "runs").says("aborted")
}

func TestAFreshPlanRebootsNoHostTwice(t *testing.T) {
	a, run, done := waitInMidRoll(t, gap, "force=true", "--limit", "worker*")
	run.signal(syscall.SIGSTOP)
	a.orchd(0, "run", a.write("own.yaml", "states: {s: {target: cp1, cmd.run: 'true'}}"))
	run.signal(syscall.SIGCONT).exits(3).says("a fresh plan would repeat", done)
	a.wantReboots(done)
}
