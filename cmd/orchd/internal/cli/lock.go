package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/kube"
)

// releaseTimeout bounds giving the Lease back. One that is not given back lapses by itself.
const releaseTimeout = 5 * time.Second

// lockStore takes the state folder, or says which run has it.
func (w *workspace) lockStore() (unlock func(), err error) {
	unlock, err = w.store.Lock()
	if !errors.Is(err, store.ErrLocked) {
		return unlock, withCode(exitRefused, err)
	}
	runs, _ := w.store.Runs() // only to name the holder
	for _, run := range runs {
		if !run.Live() {
			continue
		}
		history, _ := run.History()
		machine, _ := os.Hostname()
		return nil, withCode(exitBusy, fmt.Errorf("run %s (%s) on %s has held the cluster for %s; `orchd show %[1]s` says what it is doing",
			run.ID, history.Name, machine, time.Since(history.Started).Round(time.Second)))
	}
	return nil, withCode(exitBusy, fmt.Errorf("%w, %s; it is about to start a run, or is waiting for an answer", err, w.store.Dir))
}

// A clusterLock is the cluster's Lease. Without a cluster it holds nothing.
type clusterLock struct {
	*app
	lease *kube.Lease
}

// lockCluster takes the Lease. The state folder must be locked.
func (w *workspace) lockCluster(ctx context.Context, run, orchestration string) (clusterLock, error) {
	lock := clusterLock{app: w.app}
	if w.kube == nil {
		return lock, nil
	}
	identity, err := w.store.Identity()
	if err != nil {
		return lock, withCode(exitRefused, err)
	}
	machine, _ := os.Hostname() // Identity has just read it
	lock.lease, err = w.kube.Lock(ctx, kube.Holder{Run: run, Orchestration: orchestration, Machine: machine, Identity: identity})
	if held, ok := errors.AsType[*kube.HeldError](err); ok {
		return lock, withCode(exitBusy, held)
	}
	return lock, withCode(exitRefused, err)
}

func (l clusterLock) confirm(ctx context.Context, reporter state.Reporter) error {
	if l.lease == nil {
		return nil
	}
	if err := l.lease.Confirm(ctx, func(reason string) { reporter.Waiting("%s", reason) }); err != nil {
		return err
	}
	return l.lease.MarkChange(ctx)
}

func (l clusterLock) lastChange() string {
	if l.lease == nil {
		return ""
	}
	return l.lease.LastChange()
}

func (l clusterLock) release() {
	if l.lease == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	if err := l.lease.Release(ctx); err != nil {
		l.warn(fmt.Sprintf("the cluster lock was not given back, and lapses within a minute: %v", err))
	}
}
