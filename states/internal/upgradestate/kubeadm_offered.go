package upgradestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
)

type offered struct {
	state.Probe
	Goal `yaml:",inline"`
}

func (o *offered) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	shell := o.world.shell(call.Host)
	release := host.KubeRelease{Version: o.target().String(), Names: []string{"kubeadm", "kubelet", "kubectl"}}
	behind, err := release.Behind(ctx, shell)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(behind.Names) == 0 {
		return satisfied("%s is installed", release.Version)
	}
	if err := behind.CheckOffered(ctx, shell); err != nil {
		return state.Verdict{}, err
	}
	return satisfied("%s is offered", release.Version)
}
