package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/site"
)

// Shell returns the shell that answers guards.
func Shell(s *site.Site) state.Shell { return shell{siteMachines{s}} }

type shell struct{ machines machines }

func (s shell) Succeeds(ctx context.Context, call *state.Call, script string, env map[string]string) (bool, error) {
	if call.Host == nil {
		env = localEnv(call, env)
	}
	result, err := s.runner(call).Run(ctx, ssh.Command{Script: script, Env: env})
	return err == nil && result.Status == 0, finalIfUntrusted(err)
}

func (s shell) Exists(ctx context.Context, call *state.Call, path string) (bool, error) {
	exists, err := host.Exists(ctx, s.runner(call), path)
	return exists, finalIfUntrusted(err)
}

func (s shell) runner(call *state.Call) host.Runner {
	if call.Host == nil {
		return s.machines.admin()
	}
	return s.machines.connect(call.Host)
}
