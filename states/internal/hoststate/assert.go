package hoststate

import (
	"cmp"
	"context"
	"errors"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func assertKind() kit.Kind {
	return kit.Kind{
		Name:   "assert",
		Doc:    "Fails unless an expression is true.",
		Traits: state.Looks | state.Asserts,
		New:    func() state.State { return &assert{} },
	}
}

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
