package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func sshReadyKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "ssh.ready",
		Doc:    "Checks the host key, the login and sudo.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &sshReady{machines: m} },
	}
}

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
