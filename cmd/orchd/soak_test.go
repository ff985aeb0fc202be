package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"orchd/cmd/internal/sandbox"
)

func TestEachCanaryIsSoakedWithAPodOrWithAWarning(t *testing.T) {
	a := newCluster(t, size(1, 3))
	run := a.orchd(0, "run", "update", "soak=300ms", "canary=false", "batch=2", "-o", "json").
		says("well for 300ms, with the control plane's own pods", "of the cluster's pods").neverSays("soaked with only")
	if soaked := strings.Count(run.stdout.String(), "well for 300ms, with"); soaked != 2 {
		t.Errorf("%d nodes were soaked", soaked)
	}
	a.wantCordons()
}

func TestAnEmptyCanaryDoesNotPassInSilence(t *testing.T) {
	a := newCluster(t, size(1, 4), upToDate("cp1", "worker2", "worker3", "worker4"), faults("operator-cordon=worker1"))
	a.orchd(0, "run", "update", "soak=100ms").says("worker1 is soaked with only its static and DaemonSet pods, since it stays cordoned")
}

func TestANewRunDoesNotGoPastASoakThatWasCutShort(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.start("run", "update", "soak=1h", "-o", "json").await("it to stay well").signal(os.Interrupt).exits(130)
	a.orchd(3, "run", "update", a.elsewhere()).says("has changed worker1 and has not finished its soak")
	a.wantReboots("worker1")
	a.orchd(0, "abort")
	a.orchd(0, "run", "update")
	a.wantReboots("worker1", "worker2")
}

func TestCtrlCEndsASoakAndAResumeWatchesAgainWithoutAReboot(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.start("run", "update", "soak=1h", "-o", "json").await("it to stay well").signal(os.Interrupt).exits(130)
	a.wantCordons()
	a.orchd(0, "resume", "soak=200ms", "-o", "json").says("well for 200ms")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
}

func TestAGateThatClosesFailsTheCanaryAndAResumeWatchesItAgain(t *testing.T) {
	var closed atomic.Bool
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if closed.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer gate.Close()
	a := newCluster(t, size(1, 2), upToDate("cp1"), withTiming(""))
	a.setTiming("gates: [{http: {url: %q}}]", gate.URL)
	run := a.start("run", "update", "soak=3s", "gate_timeout=100ms")
	a.awaitEvent(sandbox.EventCordon, "worker1 cordon")
	closed.Store(true)
	run.exits(1).says("worker1 has failed its soak", "gate 1", "cordoned again")
	a.wantReboots("worker1")
	a.wantCordons("worker1")

	closed.Store(false)
	a.orchd(0, "resume", "-o", "json").says("well for 3s")
	a.wantReboots("worker1", "worker2")
	a.wantCordons()
}
