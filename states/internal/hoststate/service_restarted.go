package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
)

func serviceRestartedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "service.restarted",
		Doc:    "Restarts a systemd unit.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.LeavesReceipts,
		New:    func() state.State { return &serviceRestarted{machines: m} },
	}
}

type serviceRestarted struct {
	Service `yaml:",inline"`

	machines machines
}

func (s *serviceRestarted) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if _, err := s.existing(ctx, s.machines.connect(call.Host)); err != nil {
		return state.Verdict{}, err
	}
	return dueOnce(ctx, s.machines, call, "would restart "+s.Name)
}

func (s *serviceRestarted) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	output, err := host.ChangeUnit(ctx, keeper(call).Unit(repeatable{s.machines, call}), s.Name, "restart")
	if err != nil {
		return state.Outcome{Output: output}, err
	}
	return state.Outcome{Changed: true, Note: "restarted " + s.Name, Output: output}, nil
}

func (s *serviceRestarted) StepTraits() state.Traits {
	return kit.TraitIf(layout.CarriesControlPlane(s.Name), state.RestartsControlPlane)
}
