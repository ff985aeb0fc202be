package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"orchd/cmd/internal/sandbox"
)

// withTiming adds a config that reads the pillar from a file, which setTiming writes.
func withTiming(more string) option {
	return func(a *admin, o *sandbox.Options) {
		withConfig(fmt.Sprintf("pillar: {files: [%q]}\n%s", a.setTiming("{}"), more))(a, o)
	}
}

func (a *admin) setTiming(format string, args ...any) string {
	return a.write("timing.yaml", fmt.Sprintf(format, args...))
}

// setWindow makes a daily window between two times from now, and returns its ends.
func (a *admin) setWindow(from, to time.Duration) (opens, closes time.Time) {
	now := time.Now().UTC().Truncate(time.Second)
	opens, closes = now.Add(from), now.Add(to)
	a.setTiming("windows: [{from: %q, to: %q}]", opens.Format(time.TimeOnly), closes.Format(time.TimeOnly))
	return opens, closes
}

// startInClosingWindow starts a run, and returns once the window has closed on its first host, which waits in gatedPreReboot.
// Where the machine was too slow for any host to start, it tries a longer window.
func (a *admin) startInClosingWindow(args ...string) *process {
	return a.startBeforeAGap(23*time.Hour, args...)
}

// startBeforeAGap is startInClosingWindow with a window that opens again after gap.
func (a *admin) startBeforeAGap(gap time.Duration, args ...string) *process {
	outside := regexp.MustCompile("the window is closed|waiting until then")
	for length := 3 * time.Second; ; length *= 2 {
		_, closes := a.setWindow(length+gap-24*time.Hour, length)
		run := a.start(args...)
		time.Sleep(time.Until(closes))
		begun := func() bool { return len(a.story(sandbox.EventCordon)) > 0 }
		if !eventually(func() bool { return begun() || outside.MatchString(run.output()) }) {
			a.t.Fatalf("the run neither began nor ended:\n%s", run.output())
		}
		if begun() {
			return run
		}
		_ = run.cmd.Process.Signal(os.Interrupt) // It may have ended by itself.
		_ = run.cmd.Wait()
		a.orchd(0, "abort")
	}
}

func TestClosingWindowEndsTheRunAndTheNextCarriesOn(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp3"), withTiming(gatedPreReboot+"  post-start-services: [{cmd.run: logger migrate}]\n"))
	run := a.startInClosingWindow("run", "update")
	for _, host := range []string{"cp1", "cp2", "worker1"} {
		a.open(host)
	}
	run.exits(5).says("Left out worker1: the window is closed until")
	a.wantCordons()
	reboots := a.Report().Reboots
	if len(reboots) != 1 {
		t.Fatalf("reboots: %q, want only the host that was in flight", reboots)
	}
	a.wantLog(reboots[0]+" begin", reboots[0]+" end", reboots[0]+" cleanup")

	a.setWindow(-time.Hour, time.Hour)
	a.orchd(0, "run", "update")
	a.wantReboots("cp1", "cp2", "worker1")
	story := a.story(sandbox.EventLog, sandbox.EventReboot)
	for _, host := range []string{"cp1", "cp2", "cp3"} {
		at := slices.Index(story, host+" migrate")
		if at < slices.Index(story, "cp1 reboot") || at < slices.Index(story, "cp2 reboot") || at > slices.Index(story, "worker1 begin") {
			t.Errorf("%s did not migrate between the control planes and the worker: %q", host, story)
		}
	}
}

func TestARunThatWaitsForTheNextWindowCanBeKilledAndPassedBy(t *testing.T) {
	a := newCluster(t, size(1, 4), upToDate("cp1", "worker3", "worker4"), withTiming(gatedPreReboot))
	run := a.startInClosingWindow("run", "update", "wait=true")
	a.open("worker1")
	a.open("worker2")
	run.await("the window is closed until").kill()
	a.start("resume").await("the window is closed until").signal(os.Interrupt).exits(130)
	a.orchd(0, "abort")
	a.wantCordons()
	if reboots := a.Report().Reboots; len(reboots) != 1 {
		t.Errorf("reboots: %q, want only the host that was in flight", reboots)
	}

	a.setTiming("windows: [{days: never}]\ngates: [{available: default/deployment/missing}]")
	a.orchd(0, "remove", "worker4", "--replacement", "none")
}

func TestNothingStartsOutsideAWindow(t *testing.T) {
	a := newCluster(t, size(1, 2), withTiming(everyHook))
	a.setWindow(6*time.Hour, 7*time.Hour)
	a.orchd(0, "plan", "update").says("UTC is closed: opens", "a run starts no host", "admitted by windows.open").neverSays("gates.open")
	a.orchd(5, "run", "update").says("Left out cp1: the window is closed", "Left out worker2: the window is closed")
	waiting := a.start("run", "update", "wait=true").await("waiting until then")
	if snapshots, _ := filepath.Glob(filepath.Join(a.stateDir(), "snapshots", "*")); len(a.Report().Events) > 0 || len(snapshots) > 0 {
		t.Errorf("something was done: %v, %q", a.Report().Events, snapshots)
	}

	// The run that waits holds no lock.
	a.orchd(0, "run", "update", "ignore_windows=true", "--limit", "worker1")
	waiting.signal(os.Interrupt).exits(130)

	opens, _ := a.setWindow(2*time.Second, time.Hour)
	a.orchd(0, "run", "update", "wait=true", "--limit", "worker2")
	a.wantReboots("worker1", "worker2")
	for _, e := range a.Report().Events {
		if e.Host == "worker2" && e.Time.Before(opens) {
			t.Errorf("before the window opened at %s: %+v", opens, e)
		}
	}
}

func TestGatesAreReadBeforeEachNode(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"), faults("emptydir-pod=worker1"), withTiming(""))
	var mended atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush-hush" || len(a.Report().Reboots) > 0 && !mended.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	a.setTiming("gates:\n- no_pods: app=emptydir-worker1\n- available: default/deploy/emptydir-worker1\n- http: {url: %q, token: hush-hush}", service.URL)
	update := []string{"update", "delete_emptydir=true"}
	a.orchd(0, append([]string{"plan"}, update...)...).neverSays("hush-hush").says(
		"gate 1 (no_pods app=emptydir-worker1) is closed: pod default/emptydir-worker1", "deployment/emptydir-worker1) is open", service.URL+") is open")

	// worker1 is passed by, and then the service falls ill.
	a.orchd(5, append([]string{"run"}, append(update, "gate_timeout=0")...)...).says("Left out worker1", "Left out worker3", "HTTP status 503")
	a.wantReboots("worker2")

	run := a.start("run", "update", "--limit", "worker3").await("HTTP status 503")
	a.wantReboots("worker2")
	mended.Store(true)
	run.exits(0)
	a.wantReboots("worker2", "worker3")
}

func TestWorkersWaitForMigrationsThatAGateHoldsUp(t *testing.T) {
	a := newCluster(t, size(1, 2), faults("emptydir-pod=cp1", "forbid=get:statefulsets"), withTiming("hooks: {post-start-services: [{cmd.run: logger migrate}]}"))
	a.setTiming("gates: [{available: default/sts/db}]")
	a.orchd(3, "run", "update", "delete_emptydir=true").says("get statefulsets.apps/db -n default")
	a.setTiming("gates: [{no_pods: app=emptydir-cp1}]")
	a.orchd(5, "run", "update", "delete_emptydir=true", "gate_timeout=0").says("Left out worker1: the control planes and their migrations come first")
	a.wantUntouched()
	a.wantLog()
}

func TestFaultsInWindowsAndGatesAreShownInThePillar(t *testing.T) {
	a := newAdmin(t)
	config := "--config=" + a.write("orchd.yaml", "hosts: {cp1: {roles: [control-plane]}}\npillar: {files: [timing.yaml]}")
	a.setTiming(`windows:
  - {days: [caturday]}
  - {from: "22:00", to: "25:00", zone: CET}
  - {from: "22:00"}
gates:
  - alerts: {url: "prometheus:9090", token: hush-hush}
  - no_pod: app=backup
  - available: web
`)
	a.orchd(2, "plan", "update", "--offline", config).neverSays("hush-hush").says(
		"timing.yaml:2:13", "timing.yaml:3:25", "timing.yaml:3:40", "timing.yaml:4:5", "timing.yaml:6:19", `did you mean "no_pods"`, "timing.yaml:8:16")
	a.setTiming("window: [{days: sat}]\ngates: [backup]")
	a.orchd(2, "run", "upgrade", "version=1.34.3", config).says("timing.yaml:1:1", `did you mean "windows"`, "timing.yaml:2:9")
	a.orchd(0, "plan", a.write("own.yaml", "states: {hello: {cmd.local: 'true'}}"), "--offline", config)
}
