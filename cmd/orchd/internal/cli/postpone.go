package cli

import (
	"context"
	"errors"
	"time"

	"orchd/engine/state"
)

// A postponement ends an attempt at a run that could only have waited.
type postponement struct{ until time.Time }

func (p postponement) Error() string {
	return "no host may start before " + p.until.Format("Mon 2 Jan 15:04 MST")
}

// run waits out a postponement with nothing locked, and then looks at the files and the cluster afresh.
func (a *app) run(ctx context.Context, args []string, options runOptions) error {
	for {
		err := a.runNow(ctx, args, options)
		postponed, ok := errors.AsType[postponement](err)
		if !ok {
			return err
		}
		a.log.Info().Msgf("%v; waiting until then, with the cluster unlocked", postponed)
		// A timer would not count the time for which the machine sleeps.
		for time.Now().Before(postponed.until) {
			select {
			case <-time.After(min(time.Minute, time.Until(postponed.until))):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		options.yes = true // Whoever could answer has done so.
	}
}

func (a *app) masked(standings []state.Standing) []state.Standing {
	for i, s := range standings {
		standings[i].Subject, standings[i].Detail = a.masker.Mask(s.Subject), a.masker.Mask(s.Detail)
	}
	return standings
}
