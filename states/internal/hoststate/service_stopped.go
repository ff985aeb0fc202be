package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
)

func serviceStoppedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "service.stopped",
		Doc:    "Stops a systemd unit if it runs.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts,
		New:    func() state.State { return &serviceStopped{machines: m} },
	}
}

type serviceStopped struct {
	Service `yaml:",inline"`
	Disable bool `yaml:"disable" doc:"Also keep it from starting at boot."`

	machines machines
}

func (s *serviceStopped) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	unit, err := host.ReadUnit(ctx, s.machines.connect(call.Host), s.Name)
	if err != nil {
		return state.Verdict{}, err
	}
	if !unit.Exists() && unit.Stopped() {
		call.Warn("the host has no unit %s to stop", s.Name) // it may be a typo
	}
	var verbs []string
	if s.Disable && unit.Enabled() {
		verbs = append(verbs, "disable")
	}
	if !unit.Stopped() {
		verbs = append(verbs, "stop")
	}
	return s.verdict(unit, verbs), nil
}

func (s *serviceStopped) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return s.change(ctx, keeper(call).Unit(s.machines.connect(call.Host)), call.Memo)
}

func (s *serviceStopped) StepTraits() state.Traits {
	return kit.TraitIf(layout.CarriesControlPlane(s.Name), state.StopsControlPlane)
}
