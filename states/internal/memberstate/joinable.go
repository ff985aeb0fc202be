package memberstate

import (
	"context"

	"orchd/engine/state"
)

type joinable struct {
	state.Probe
	Entry `yaml:",inline"`

	Unprepared bool `yaml:"unprepared" doc:"Later steps may yet put packages and files on the host, so leave those for kubeadm.join to judge."`
}

func (j *joinable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	s, err := j.survey(ctx, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := s.checkVacant(); err != nil {
		return state.Verdict{}, err
	}
	if _, err := j.profile(ctx, s); err != nil {
		return state.Verdict{}, err
	}
	planes, err := j.controlPlanes(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := j.checkFit(ctx, s, planes, j.Unprepared); err != nil {
		return state.Verdict{}, err
	}
	return satisfied("can join as " + j.Role + " at " + s.setup.Version())
}
