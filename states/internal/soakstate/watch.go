package soakstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/proof"
)

const (
	// mostSetbacks is the number at which a canary fails, however briefly it was unwell each time.
	mostSetbacks = 3
	// The time between two looks is a tenth of the soak, within these bounds.
	shortestRest, longestRest = 100 * time.Millisecond, 5 * time.Second
	// slowLook is how long a look may take. A longer gap between two was not watched, as when orchd was suspended.
	slowLook = 15 * time.Second
)

// A sign looks once at one side of the canary. An error is a setback, which starts the clock afresh, and a hopeless one ends the soak.
type sign func(context.Context) error

// A lull only stops the clock. The sign that returns it must itself put an end to that.
type lull struct{ error }

type closedGate struct{ error }

// notItsFault ends the soak, and leaves the canary in service.
type notItsFault struct{ error }

// A worded fault can fetch the last words of its cause.
type worded struct {
	error
	words func(context.Context) string
}

func explain(ctx context.Context, exam *proof.Exam, fault error) error {
	if w, has := errors.AsType[worded](fault); has {
		return fmt.Errorf("%w%s", fault, w.words(ctx))
	}
	return exam.Explain(ctx, fault)
}

// A watch counts the time for which all signs are good.
type watch struct {
	reporter                       state.Reporter
	duration, timeout, gateTimeout time.Duration
	signs                          []sign
	// unfinished says what must still be seen to work once the time is up, of what was there at that moment.
	unfinished func(timeUp time.Time) error

	watched  time.Duration
	setbacks int
	// lastGood is zero unless the last look was good, and unwellSince zero if it was.
	lastGood, unwellSince, timeUp time.Time
	// wasWell says that no setback has come since the last look that found no fault.
	wasWell bool
}

func (w *watch) run(ctx context.Context) error {
	rest := min(max(w.duration/10, shortestRest), longestRest)
	for {
		var err error
		for i := 0; i < len(w.signs) && err == nil; i++ {
			err = w.signs[i](ctx)
		}
		if ctx.Err() == nil {
			if over, fault := w.note(time.Now(), rest, err); over {
				return fault
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped watching: %w", ctx.Err())
		case <-time.After(rest):
		}
	}
}

// note takes the result of one look.
func (w *watch) note(now time.Time, rest time.Duration, err error) (over bool, fault error) {
	if err != nil {
		fault = w.noteUnwell(now, err)
		return fault != nil, fault
	}
	// The wall clock goes on while the machine sleeps.
	if gap := now.Sub(w.lastGood); !w.lastGood.IsZero() && max(gap, now.Round(0).Sub(w.lastGood)) <= rest+slowLook {
		w.watched += gap
	}
	w.lastGood, w.unwellSince, w.wasWell = now, time.Time{}, true
	if w.watched < w.duration {
		w.reporter.Waiting("it to stay well for %s", w.duration)
		return false, nil
	}
	if w.timeUp.IsZero() {
		w.timeUp = now
	}
	if err := w.unfinished(w.timeUp); err != nil {
		w.reporter.Waiting("%v", err)
		return false, nil
	}
	return true, nil
}

func (w *watch) noteUnwell(now time.Time, err error) error {
	w.lastGood = time.Time{}
	if errors.Is(err, kube.ErrHopeless) {
		return err
	}
	w.reporter.Waiting("%v", err)
	if _, only := errors.AsType[lull](err); only {
		w.unwellSince, w.wasWell = time.Time{}, true
		return nil
	}
	if w.unwellSince.IsZero() {
		w.unwellSince = now
	}
	limit := w.timeout
	if _, ofGate := errors.AsType[closedGate](err); ofGate {
		limit = w.gateTimeout
	}
	if now.Sub(w.unwellSince) >= limit {
		return fmt.Errorf("after %s, %w", limit, err)
	}
	// A broken watch of the API says nothing of the Node, and misses no restart.
	if !w.wasWell || errors.Is(err, kube.ErrStale) {
		return nil
	}
	w.wasWell, w.watched, w.timeUp = false, 0, time.Time{}
	if w.setbacks++; w.setbacks >= mostSetbacks {
		return fmt.Errorf("it was unwell %d times; the last time, %w", w.setbacks, err)
	}
	w.reporter.Warn("the soak began afresh: %v", err)
	return nil
}
