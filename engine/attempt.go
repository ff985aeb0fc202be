package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"orchd/engine/internal/sched"
	"orchd/engine/state"
)

// fenceTimeout bounds the wait for proof that the run still holds the cluster.
const fenceTimeout = 10 * time.Minute

// An attempt is one effect on one step.
type attempt struct {
	*Driver
	sched.Work
	ctx          context.Context
	pauseEnded   <-chan struct{}
	call         *state.Call
	taskDeadline time.Time
}

func (a attempt) check() sched.Event {
	event := sched.Checked{ID: a.ID}
	event.Err = a.bounded(nil, func(ctx context.Context) (err error) {
		reason, err := a.guardAgainst(ctx)
		if err != nil || reason != "" {
			event.Skipped, event.Verdict.Note = reason != "", reason
			return err
		}
		if a.Step.State == nil {
			event.Verdict.Satisfied = true
			return nil
		}
		if event.Verdict, err = a.Step.State.Check(ctx, a.call); err != nil || !event.Verdict.Satisfied {
			return err
		}
		return a.checkUntil(ctx)
	})
	event.Departure = a.departure(event.Err)
	return event
}

func (a attempt) apply(e sched.Apply) sched.Event {
	a.call.Repeat = e.Repeat
	event := sched.Applied{ID: a.ID}
	reached := false
	event.Err = a.bounded(a.fence, func(ctx context.Context) (err error) {
		reached = true
		// Since the last attempt the work may have been done, by that attempt or by hand.
		if e.Repeat && !e.Resumed {
			if event.Outcome.Note, err = a.guardAgainst(ctx); err != nil {
				return err
			}
			event.Skipped = event.Outcome.Note != ""
		}
		if !event.Skipped {
			if event.Outcome, err = a.Step.Kind.Apply(ctx, a.Step.State, a.call); err != nil {
				return err
			}
		}
		return a.checkUntil(ctx)
	})
	if e.Resumed && !reached {
		event.Err = fmt.Errorf("%w: %w", state.ErrUnsettled, event.Err)
	}
	event.Departure = a.departure(event.Err)
	return event
}

func (a attempt) departure(failure error) string {
	if failure == nil || a.Departure == nil || a.call.Host == nil || a.Cleanup || a.Recovery || a.ctx.Err() != nil {
		return ""
	}
	return a.Departure(a.ctx, a.call.Host)
}

func (a attempt) release() sched.Event {
	err := contain(func() error { return a.Step.State.(state.Releaser).Release(a.ctx, a.call) })
	return sched.Released{ID: a.ID, Err: err}
}

func (a attempt) fence() error {
	if a.Fence == nil || a.Cleanup || !a.Step.Traits().Has(state.Disrupts|state.Prepares) {
		return nil
	}
	ctx, cancel := context.WithTimeout(a.ctx, fenceTimeout)
	defer cancel()
	if err := a.Fence(ctx, a.call); err != nil {
		return state.Permanent(fmt.Errorf("%w: %w", state.ErrRefused, err))
	}
	return nil
}

// bounded waits out the retry interval, asks before if there is one, and runs do within the timeouts.
func (a attempt) bounded(before func() error, do func(context.Context) error) error {
	ctx := a.ctx
	if !a.taskDeadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, a.taskDeadline)
		defer cancel()
	}
	err := a.pause(ctx)
	if err == nil && before != nil {
		err = before()
	}
	if err == nil {
		err = within(ctx, a.Step.Timeout, do)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return state.Permanent(fmt.Errorf("the state's timeout of %s passed: %w", a.Task.Timeout, err))
	}
	return err
}

func (a attempt) pause(ctx context.Context) error {
	if !a.Retry {
		return nil
	}
	select {
	case <-time.After(a.Step.Retry.Interval + rand.N(a.Step.Retry.Splay+1)):
		return nil
	case <-a.pauseEnded:
		return context.Canceled
	case <-ctx.Done():
		return ctx.Err()
	}
}

func within(parent context.Context, timeout time.Duration, do func(context.Context) error) error {
	ctx := parent
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err := contain(func() error { return do(ctx) })
	if err != nil && ctx.Err() != nil && parent.Err() == nil {
		return fmt.Errorf("timed out after %s: %w", timeout, err)
	}
	return err
}

// contain turns a kind's panic into its failure, so that the other hosts still reach a safe point.
func contain(do func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = state.Permanent(fmt.Errorf("internal error: %v\n%s", value, debug.Stack()))
		}
	}()
	return do()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
