package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/engine"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// retakeInterval is how often a run whose window has opened asks for locks that another run holds.
const retakeInterval = 2 * time.Second

// A postponement ends an attempt that could only have waited for a window.
type postponement struct{ until time.Time }

func (p postponement) Error() string {
	return "no host may start before " + p.until.Format("Mon 2 Jan 15:04 MST")
}

// waitOut must be called with nothing locked.
func (w *workspace) waitOut(ctx context.Context, p postponement) error {
	w.inform(p.Error() + "; waiting until then, with the cluster unlocked")
	if keeper, ok := w.front.(Keeper); ok {
		keeper.Wait(p.until)
	}
	// A timer would not count the time for which the machine sleeps.
	for time.Now().Before(p.until) {
		select {
		case <-time.After(min(time.Minute, time.Until(p.until))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// driveAcrossWindows stops the driver when a window has closed and no host is in flight, and waits with nothing locked.
// It then resumes the run, or aborts it if another has started meanwhile, since its plan is then out of date.
func (e *execution) driveAcrossWindows(ctx context.Context, how driverCall, driver *engine.Driver) (journal.Result, error) {
	driver.Suspend = func() error {
		if ctx.Err() != nil || !e.heldBack {
			return nil //nolint:nilerr // an interrupted run must reach its end, not be suspended
		}
		if until := postponedUntil(e.plan, e.history); !until.IsZero() {
			return postponement{until}
		}
		return nil
	}
	for {
		if e.locks.fence != nil {
			driver.Overtaken = e.locks.fence.Lost()
		}
		result, err := how(driver, context.WithoutCancel(ctx))
		postponed, ok := errors.AsType[postponement](err)
		if !ok {
			return result, err
		}
		e.heldBack, driver.Warnings = false, nil
		if err := e.waitUnlocked(ctx, postponed); ctx.Err() != nil {
			return driver.Stop(context.WithoutCancel(ctx))
		} else if err != nil {
			return "", err
		}
		how = func(d *engine.Driver, ctx context.Context) (journal.Result, error) {
			return d.Resume(ctx, engine.Undecided)
		}
		if e.overtakenBy = e.newerRun(); e.overtakenBy != "" {
			driver.Warnings = []string{fmt.Sprintf("run %s started while this one waited for its window, so this plan is out of date", e.overtakenBy)}
			how = (*engine.Driver).Abort
		}
	}
}

// waitUnlocked returns nil once the window is open and the locks are held again.
func (e *execution) waitUnlocked(ctx context.Context, postponed postponement) error {
	e.clearMarks(ctx, logReporter{e.workspace})
	unmark, err := e.stored.MarkWaiting()
	if err != nil {
		return err
	}
	defer unmark()
	e.locks.release()
	if err := e.waitOut(ctx, postponed); err != nil {
		return err
	}
	for told := false; ; told = true {
		if err = e.locks.takeFolder(); err == nil {
			err = e.locks.takeCluster(ctx, e.stored.ID, e.plan.Name, e.run.Hosts)
		}
		if kindOf(err) != Busy {
			return err
		}
		e.locks.release()
		if !told {
			e.inform(fmt.Sprintf("the window is open; waiting for the lock: %v", err))
		}
		select {
		case <-time.After(retakeInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// postponedUntil returns the time before which no state that is under way can start a host, or else the zero time.
func postponedUntil(p *plan.Plan, history *journal.History) (earliest time.Time) {
	leftOut := map[string]bool{}
	for _, exclusion := range history.LeftOut {
		leftOut[exclusion.Host] = true
	}
	for _, s := range p.States {
		underWay := slices.ContainsFunc(history.States, func(past *journal.StateHistory) bool {
			return past.Name == s.Name && (past.Result == "" || past.Waiting != "")
		})
		if !underWay {
			continue
		}
		var waiting []*state.Host
		for _, partition := range s.Partitions {
			for _, task := range partition.Tasks {
				if task.Host == nil {
					return time.Time{}
				}
				switch past := history.Task(s.Name, task.Host.Name); {
				case leftOut[task.Host.Name]:
				case past == nil, past.Result == journal.Stopped:
					waiting = append(waiting, task.Host)
				case past.Result == "": // in flight
					return time.Time{}
				}
			}
		}
		var until time.Time
		for _, policy := range s.Admit {
			if postponer, ok := policy.Policy.(state.Postponer); ok && until.IsZero() {
				until = postponer.PostponedUntil(waiting)
			}
		}
		if until.IsZero() {
			return until
		}
		if earliest.IsZero() || until.Before(earliest) {
			earliest = until
		}
	}
	return earliest
}
