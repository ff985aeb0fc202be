package upgradestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
)

func kubeadmOfferedKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.offered",
		Doc:    "Checks that the host's package sources offer the version, without changing them, and that it runs the kubeadm and kubelet of its packages.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &offered{Goal: Goal{world: w}} },
	}
}

type offered struct {
	state.Probe
	Goal `yaml:",inline"`
}

func (o *offered) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	shell := o.world.shell(call.Host)
	release := host.KubeRelease{Version: o.target().String(), Names: []string{"kubeadm", "kubelet", "kubectl"}}
	if err := kubeadm.CheckReplaceable(ctx, shell, release.Version); err != nil {
		return state.Verdict{}, err
	}
	behind, err := release.Behind(ctx, shell)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(behind.Names) == 0 {
		return kit.Satisfied(fmt.Sprintf("%s is installed", release.Version))
	}
	if err := behind.CheckOffered(ctx, shell); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied(fmt.Sprintf("%s is offered", release.Version))
}
