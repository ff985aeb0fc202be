package kit

import (
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
)

// Satisfied is the answer of a Check that finds things already so.
func Satisfied(note string) (state.Verdict, error) {
	return state.Verdict{Satisfied: true, Note: note}, nil
}

// Refused marks the error of an Apply that has changed nothing. It returns nil for nil.
func Refused(err error) error {
	if err == nil || errors.Is(err, state.ErrRefused) {
		return err
	}
	return fmt.Errorf("%w: %w", state.ErrRefused, err)
}

// Positive refuses an argument that is no time at all.
func Positive(argument string, value time.Duration) error {
	if value <= 0 {
		return fmt.Errorf("%s must be longer than 0s, not %s", argument, value)
	}
	return nil
}

// WarnAll adds the warnings to the run's summary.
func WarnAll(reporter state.Reporter, warnings []string) {
	for _, warning := range warnings {
		reporter.Warn("%s", warning)
	}
}

// Names returns the names of the hosts.
func Names(hosts []*state.Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}
