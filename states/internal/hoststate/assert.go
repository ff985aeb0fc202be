package hoststate

import (
	"cmp"
	"context"
	"errors"

	"orchd/engine/state"
)

type assert struct {
	state.Probe `yaml:"-"`

	That    bool   `yaml:"that" arg:"required,short" doc:"The expression that must be true."`
	Message string `yaml:"message" doc:"What to tell the operator if it is not."`
}

func (a *assert) Check(context.Context, *state.Call) (state.Verdict, error) {
	if !a.That {
		return state.Verdict{}, state.Permanent(errors.New(cmp.Or(a.Message, "the assertion is false")))
	}
	return state.Verdict{Satisfied: true}, nil
}
