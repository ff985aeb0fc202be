package hoststate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/ssh"
	"orchd/states/site"
)

// Shell returns the shell that answers guards.
func Shell(s *site.Site) state.Shell { return shell{machines: siteMachines{s}, site: s} }

type shell struct {
	machines machines
	site     *site.Site
}

func (s shell) Succeeds(ctx context.Context, call *state.Call, script string, env map[string]string) (bool, error) {
	if call.Host == nil {
		env = localEnv(call, env)
	}
	result, err := s.runner(call).Run(ctx, ssh.Command{Script: interpreted(script), Env: env})
	return err == nil && result.Status == 0, finalIfUntrusted(err)
}

func (s shell) Exists(ctx context.Context, call *state.Call, path string) (bool, error) {
	exists, err := host.Exists(ctx, s.runner(call), path)
	return exists, finalIfUntrusted(err)
}

func (s shell) Lingering(ctx context.Context, call *state.Call) (kill func(context.Context) error, err error) {
	if admin := s.machines.admin(); admin.Running(call.Key) {
		return func(context.Context) error { admin.Kill(call.Key); return nil }, nil
	}
	if call.Host == nil {
		return nil, nil
	}
	conn := s.site.SSH(call.Host)
	receipt, err := conn.Running(ctx, call.Key)
	if receipt == "" {
		return nil, err
	}
	return func(ctx context.Context) error { return conn.Kill(ctx, receipt) }, nil
}

func (s shell) runner(call *state.Call) host.Runner {
	if call.Host == nil {
		return s.machines.admin()
	}
	return s.machines.connect(call.Host)
}
