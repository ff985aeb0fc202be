package hoststate

import (
	"context"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
)

// Service holds the argument that the service kinds share.
type Service struct {
	Name string `yaml:"name" arg:"required,short" doc:"The systemd unit."`
}

// Validate refuses a name that is no single unit.
func (s *Service) Validate() error { return host.ValidateUnit(s.Name) }

// existing reads a unit that must exist.
func (s *Service) existing(ctx context.Context, r host.Runner) (host.Unit, error) {
	unit, err := host.ReadUnit(ctx, r, s.Name)
	if err == nil && !unit.Exists() {
		err = fmt.Errorf("the host has no unit %s", s.Name)
	}
	return unit, err
}

const memoVerbs = "verbs"

// verdict asks for the given systemctl verbs, or is satisfied without any.
func (s *Service) verdict(unit host.Unit, verbs []string) state.Verdict {
	if len(verbs) == 0 {
		return state.Verdict{Satisfied: true, Note: s.Name + " is " + unit.ActiveState}
	}
	return state.Verdict{
		Note: "would " + strings.Join(verbs, " and ") + " " + s.Name,
		Memo: state.Memo{memoVerbs: strings.Join(verbs, " ")},
	}
}

// change carries out a verdict.
func (s *Service) change(ctx context.Context, r host.Runner, memo state.Memo) (state.Outcome, error) {
	verbs := strings.Fields(memo[memoVerbs])
	output, err := host.ChangeUnit(ctx, r, s.Name, verbs...)
	if err != nil {
		return state.Outcome{Output: output}, err
	}
	return state.Outcome{Changed: true, Note: s.Name + ": " + strings.Join(verbs, ", "), Output: output}, nil
}
