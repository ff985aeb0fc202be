package hoststate

import (
	"context"

	"orchd/engine/state"
)

type sshReady struct {
	state.Probe `yaml:"-"`

	machines machines
}

func (s *sshReady) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if err := s.machines.connect(call.Host).CheckLogin(ctx); err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	return state.Verdict{Satisfied: true}, nil
}
