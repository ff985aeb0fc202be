package engine

import (
	"context"
	"errors"
	"fmt"
)

// guardAgainst returns why the step's guards skip it, or "" if they do not.
func (a attempt) guardAgainst(ctx context.Context) (string, error) {
	guards := a.Step.Guards
	if guards == nil {
		return "", nil
	}
	if guards.Creates != "" {
		if exists, err := a.Shell.Exists(ctx, a.call, guards.Creates); err != nil {
			return "", fmt.Errorf("creates: %w", err)
		} else if exists {
			return guards.Creates + " exists", nil
		}
	}
	if script := guards.Unless; script != nil {
		if passed, err := a.Shell.Succeeds(ctx, a.call, script.Text, script.Env); err != nil {
			return "", fmt.Errorf("unless: %w", err)
		} else if passed {
			return "unless succeeded", nil
		}
	}
	if script := guards.OnlyIf; script != nil {
		if passed, err := a.Shell.Succeeds(ctx, a.call, script.Text, script.Env); err != nil {
			return "", fmt.Errorf("onlyif: %w", err)
		} else if !passed {
			return "onlyif failed", nil
		}
	}
	return "", nil
}

func (a attempt) checkUntil(ctx context.Context) error {
	script := a.Step.Retry.Until
	if script == nil {
		return nil
	}
	passed, err := a.Shell.Succeeds(ctx, a.call, script.Text, script.Env)
	if err != nil {
		return fmt.Errorf("until: %w", err)
	}
	if !passed {
		return errors.New("the until script did not succeed")
	}
	return nil
}
