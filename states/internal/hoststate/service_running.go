package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func serviceRunningKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "service.running",
		Doc:    "Starts a systemd unit unless it runs.",
		Scope:  state.Targeted,
		Traits: state.Login,
		New:    func() state.State { return &serviceRunning{machines: m} },
	}
}

type serviceRunning struct {
	Service `yaml:",inline"`
	Enable  bool `yaml:"enable" doc:"Also start it at every boot."`

	machines machines
}

func (s *serviceRunning) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	unit, err := s.existing(ctx, s.machines.connect(call.Host))
	if err != nil {
		return state.Verdict{}, err
	}
	var verbs []string
	if s.Enable && unit.Disabled() {
		verbs = append(verbs, "enable")
	}
	if !unit.Running() {
		verbs = append(verbs, "start")
	}
	return s.verdict(unit, verbs), nil
}

func (s *serviceRunning) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return s.change(ctx, keeper(call).Unit(s.machines.connect(call.Host)), call.Memo)
}
