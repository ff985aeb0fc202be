package hoststate

import (
	"context"

	"orchd/engine/state"
)

type sshReady struct {
	state.Probe `yaml:"-"`

	machines machines
}

// Check needs no round trip on a live connection: making one has proved the host key, the login and sudo.
func (s *sshReady) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if _, err := s.machines.connect(call.Host).BootID(ctx); err != nil {
		return state.Verdict{}, finalIfUntrusted(err)
	}
	return state.Verdict{Satisfied: true}, nil
}
