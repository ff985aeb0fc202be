package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"orchd/engine/compile"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/kube"
	"orchd/states/site"
)

// releaseTimeout bounds giving the Lease or the claims back. What is not given back lapses by itself.
const releaseTimeout = 5 * time.Second

// tryLeaseTimeout is how long a run with `lock: local` gives the API.
const tryLeaseTimeout = 3 * time.Second

// locks are what a call holds, as far as it has come. With `lock: none` that is nothing.
type locks struct {
	w    *workspace
	mode compile.Lock
	// heldLease is lease, for other goroutines. They read it also while taken is reset.
	heldLease atomic.Pointer[kube.Lease]
	taken
}

type taken struct {
	unlockFolder func()
	// At most one of these is set, and neither for plain SSH hosts under `lock: cluster`.
	lease  *kube.Lease
	claims *claims
	// extraLease goes with the claims if the API answered. No step waits for it.
	extraLease *kube.Lease
	markExtra  func()
	// catchUp, if set, tries for the extraLease that could not be had at first.
	catchUp func(context.Context) error
	// fence is the Lease or the claims, once each command carries their generation.
	fence site.Lock
	// discovers says that the caller's next act is to discover the hosts, and then to call finishAnnouncing.
	discovers    bool
	announcement announcement
}

// takeFolder takes the state folder, or says which run has it.
func (l *locks) takeFolder() (err error) {
	if l.mode == compile.LockNone {
		return nil
	}
	w := l.w
	w.warnOfStrays()
	l.unlockFolder, err = w.store.Lock()
	if !errors.Is(err, store.ErrLocked) {
		return withKind(Refused, err)
	}
	runs, _ := w.store.Runs() // only to name the holder
	for _, run := range runs {
		if !run.Live() || run.Waiting() || readRun(run).withHeader().lock() == compile.LockNone {
			continue
		}
		history, _ := run.History()
		machine, _ := os.Hostname()
		return withKind(Busy, fmt.Errorf("run %s (%s) on %s has held the cluster for %s; `orchd show %[1]s` says what it is doing",
			run.ID, history.Name, machine, time.Since(history.Started).Round(time.Second)))
	}
	return withKind(Busy, fmt.Errorf("%w, %s; it is about to start a run", err, w.store.Dir))
}

// takeCluster takes the Lease, or under `lock: local` a claim on the control planes among hosts. takeFolder comes first.
func (l *locks) takeCluster(ctx context.Context, run, orchestration string, hosts []*state.Host) error {
	w := l.w
	if l.mode == compile.LockNone || l.mode == compile.LockCluster && w.kube == nil {
		return nil
	}
	identity, err := w.store.Identity()
	if err != nil {
		return withKind(Refused, err)
	}
	machine, _ := os.Hostname() // Identity has just read it
	holder := kube.Holder{Run: run, Orchestration: orchestration, Machine: machine, Identity: identity}
	if l.mode == compile.LockLocal {
		if err := l.tryLease(ctx, holder); err != nil {
			return err
		}
		if l.claims, err = w.claim(ctx, holder, controlPlanes(hosts)); err != nil {
			return err
		}
		return l.fenceOffEarlierHolders(ctx, l.claims, hosts)
	}
	l.lease, err = w.kube.Lock(ctx, holder)
	l.heldLease.Store(l.lease)
	if held, ok := errors.AsType[*kube.HeldError](err); ok {
		return withKind(Busy, held)
	}
	if err != nil {
		return withKind(Refused, err)
	}
	l.lease.FenceWrites()
	return l.fenceOffEarlierHolders(ctx, l.lease, hosts)
}

// tryLease keeps a run with `lock: local` and another machine's with `lock: cluster` apart, as far as the API allows.
func (l *locks) tryLease(ctx context.Context, holder kube.Holder) error {
	if l.w.kube == nil {
		return nil
	}
	trying, cancel := context.WithTimeout(ctx, tryLeaseTimeout)
	defer cancel()
	lease, err := l.w.kube.Lock(trying, holder)
	if held, ok := errors.AsType[*kube.HeldError](err); ok {
		return withKind(Busy, held)
	}
	if err != nil {
		l.w.Log.Debug().Msg(l.w.masker.Mask(fmt.Sprintf("going on without the Lease: %v", err)))
		return ctx.Err()
	}
	l.extraLease, l.markExtra = lease, sync.OnceFunc(func() {
		marking, cancel := context.WithTimeout(context.WithoutCancel(ctx), tryLeaseTimeout)
		defer cancel()
		_ = lease.MarkChange(marking) // The API may be gone by now, and the work must not depend on it.
	})
	return nil
}

// confirm returns nil only if the run still has the cluster to itself, and records that it is about to change it.
func (l *locks) confirm(ctx context.Context, reporter state.Reporter) error {
	switch {
	case l.claims != nil:
		err := l.claims.confirm(ctx)
		if err == nil && l.catchUp != nil {
			return l.catchUp(ctx)
		}
		if err == nil && l.extraLease != nil {
			l.markExtra()
		}
		return err
	case l.lease == nil:
		return nil
	}
	if err := l.lease.Confirm(ctx, func(reason string) { reporter.Waiting("%s", reason) }); err != nil {
		return err
	}
	return l.lease.MarkChange(ctx)
}

// lastChange names, with spaces between, the runs from any machine that were the last to change the cluster under such a lock.
func (l *locks) lastChange() string {
	switch {
	case l.claims != nil:
		return strings.Join(l.claims.earlier, " ")
	case l.lease != nil:
		return l.lease.LastChange()
	}
	return ""
}

// release gives up all that is held. The locks may be taken again.
func (l *locks) release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	l.heldLease.Store(nil)
	if l.fence != nil {
		if l.w.overtaken = context.Cause(l.fence.Lost()); l.w.overtaken == nil {
			l.w.site.Fence(nil)
		}
	}
	if l.claims != nil {
		l.claims.release(ctx)
	}
	if lease := cmp.Or(l.lease, l.extraLease); lease != nil {
		if err := lease.Release(ctx); err != nil {
			l.w.warn(fmt.Sprintf("the cluster lock was not given back, and lapses within a minute: %v", err))
		}
	}
	if l.unlockFolder != nil {
		l.unlockFolder()
	}
	l.taken = taken{}
}
