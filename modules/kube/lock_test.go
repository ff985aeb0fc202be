package kube

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"orchd/modules/kube/kubetest"
)

var (
	first  = Holder{Run: "run-1", Orchestration: "update", Machine: "admin1", Identity: "one"}
	second = Holder{Run: "run-2", Orchestration: "removal", Machine: "admin2", Identity: "two"}
)

func lock(t *testing.T, cluster *kubetest.Cluster, holder Holder) *Lease {
	t.Helper()
	lease, err := connect(t, cluster).Lock(t.Context(), holder)
	must(t, err)
	t.Cleanup(lease.stop)
	return lease
}

// kill ends the renewals, as the death of the process would.
func (l *Lease) kill() {
	l.stop()
	<-l.stopped
}

// forget makes the holder unsure, as if it had not renewed for a long time.
func (l *Lease) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = time.Time{}
}

func wantHeldBy(t *testing.T, err error, holder Holder) {
	t.Helper()
	if held, ok := errors.AsType[*HeldError](err); !ok || held.Holder != holder {
		t.Fatalf("got %v, want the lock held by %v", err, holder)
	}
}

func TestOneRunHoldsTheClusterUntilItReleasesIt(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	lease := lock(t, cluster, first)
	must(t, lease.Confirm(t.Context(), ignore))
	_, err := connect(t, cluster).Lock(t.Context(), second)
	wantHeldBy(t, err, first)
	wantError(t, err, "run-1 (update) on admin1")

	must(t, lease.Release(t.Context()))
	lock(t, cluster, second)
	if err := lease.Confirm(t.Context(), ignore); !errors.Is(err, ErrLockLost) {
		t.Errorf("a released lock confirms: %v", err)
	}
}

func TestTheSameIdentityTakesOverAndTheOldHolderNotices(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	old := lock(t, cluster, first)
	lock(t, cluster, first)
	<-old.stopped
	wantHeldBy(t, old.Confirm(t.Context(), ignore), first)

	must(t, old.Release(t.Context()))
	_, err := connect(t, cluster).Lock(t.Context(), second)
	wantHeldBy(t, err, first)
}

func TestADeadHoldersLockLapsesByTheServersClock(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	clientAt := func(offset time.Duration) *Client {
		return connectTo(t, cluster, cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", time.Now().Add(offset).UTC().Format(http.TimeFormat))
			cluster.ServeHTTP(w, r)
		})).URL)
	}
	lease, err := clientAt(-time.Hour).Lock(t.Context(), first)
	must(t, err)
	lease.kill()
	_, err = clientAt(-time.Hour).Lock(t.Context(), second)
	wantHeldBy(t, err, first)

	lease, err = clientAt(-time.Hour+time.Minute).Lock(t.Context(), second)
	must(t, err)
	lease.kill()
}

func TestALockThatOnlyLooksLapsedIsNotTaken(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	lock(t, cluster, first)
	rival := connectTo(t, cluster, cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		cluster.ServeHTTP(w, r)
	})).URL)
	rival.timing.watch = time.Hour
	_, err := rival.Lock(t.Context(), second)
	wantHeldBy(t, err, first)
}

func TestConfirmBlocksThroughAnOutage(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	lease := lock(t, cluster, first)
	failing, stop := context.WithCancel(t.Context())
	cluster.With(func(o *kubetest.Objects) {
		o.Intercept = func(*http.Request) int { stop(); return http.StatusServiceUnavailable }
	})
	<-failing.Done()
	lease.forget()

	ctx, waiting := untilWaiting(t)
	wantError(t, lease.Confirm(ctx, waiting), "not confirmed")
	must(t, lease.Confirm(t.Context(), func(string) { cluster.With(func(o *kubetest.Objects) { o.Intercept = nil }) }))
}

func TestAHolderDoubtsBeforeARivalTakesOver(t *testing.T) {
	t.Parallel()
	if d := defaultTiming; d.renew >= d.trust || d.trust >= d.watch || leaseDuration+d.watch >= time.Minute {
		t.Errorf("unsafe timing: %+v", d)
	}
}
