package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func serviceExistsKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "service.exists",
		Doc:    "Fails unless the host has the systemd unit.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &serviceExists{machines: m} },
	}
}

type serviceExists struct {
	state.Probe
	Service `yaml:",inline"`

	machines machines
}

func (s *serviceExists) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	// A pre-check covers hosts that --limit leaves out.
	if !call.Run.Does(state.Disrupts, call.Host) && call.Run.Has(state.Disrupts) {
		return kit.Satisfied("the run leaves it alone")
	}
	unit, err := s.existing(ctx, s.machines.connect(call.Host))
	if err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(s.Name + " is " + unit.ActiveState)
}
