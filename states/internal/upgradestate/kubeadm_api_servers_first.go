package upgradestate

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeadmAPIServersFirstPolicy(w world) kit.Policy {
	return kit.Policy{
		Name:  "kubeadm.api_servers_first",
		Doc:   "Leaves every host out if a control plane lacks the version, as it does when a window closes halfway.",
		Needs: kube.ToUpgrade,
		New:   func() state.Policy { return &apiServersFirst{Goal{world: w}} },
	}
}

type apiServersFirst struct {
	Goal `yaml:",inline"`
}

func (a *apiServersFirst) Admit(ctx context.Context, queue *state.Queue) (state.Ruling, error) {
	// Without a control plane that was left out, the states before this one have seen to it.
	if !leftOutControlPlane(queue) {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	cluster, err := a.controlPlanes(ctx, queue.Run)
	if err != nil {
		return state.Ruling{}, err
	}
	return leaveOutFor(queue, cluster.ReadyForKubelets(a.target())), nil
}

func leftOutControlPlane(queue *state.Queue) bool {
	return slices.ContainsFunc(queue.Run.HostsWith(state.UpgradesControlPlane), func(h *state.Host) bool { return slices.Contains(queue.LeftOut, h.Name) })
}
