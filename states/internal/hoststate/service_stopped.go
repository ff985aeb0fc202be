package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
)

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
	return s.change(ctx, s.machines.connect(call.Host), call.Memo)
}
