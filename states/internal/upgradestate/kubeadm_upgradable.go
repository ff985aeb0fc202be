package upgradestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kubeadm/upgrade"
)

type upgradable struct {
	state.Probe
	Goal `yaml:",inline"`
}

func (u *upgradable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	cluster, err := u.controlPlanes(ctx, call.Run)
	if err != nil {
		return state.Verdict{}, err
	}
	if cluster.Kubelets, err = u.kubelets(ctx); err != nil {
		return state.Verdict{}, err
	}
	move := upgrade.Move{Target: u.target(), ControlPlanes: names(call.Run.Uses[controlPlaneKind]), Kubelets: names(call.Run.Uses[kubeletKind])}
	warning, err := cluster.Judge(move)
	if err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	if warning != "" {
		call.Warn("%s", warning)
	}
	return satisfied("%s is within the version-skew policy", move.Target)
}

func (u *upgradable) kubelets(ctx context.Context) (map[string]*upgrade.Version, error) {
	client, err := u.world.api()
	if err != nil {
		return nil, err
	}
	nodes, err := client.Nodes(ctx)
	versions := make(map[string]*upgrade.Version, len(nodes))
	for _, node := range nodes {
		versions[node.Name] = upgrade.Oldest(node.KubeletVersion)
	}
	return versions, err
}

func names(hosts []*state.Host) []string {
	found := make([]string, len(hosts))
	for i, h := range hosts {
		found[i] = h.Name
	}
	return found
}
