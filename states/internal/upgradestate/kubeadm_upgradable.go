package upgradestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
)

func kubeadmUpgradableKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.upgradable",
		Doc:    "Refuses a downgrade, a skipped minor version, and a run whose result would break the version-skew policy.",
		Traits: state.Looks,
		Needs:  kube.ToUpgrade,
		New:    func() state.State { return &upgradable{Goal: Goal{world: w}} },
	}
}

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
	move := upgrade.Move{Target: u.target(), ControlPlanes: kit.Names(call.Run.HostsWith(state.UpgradesControlPlane)), Kubelets: kit.Names(call.Run.HostsWith(state.UpgradesKubelet))}
	warning, err := cluster.Judge(move)
	if err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	if warning != "" {
		call.Warn("%s", warning)
	}
	return kit.Satisfied(fmt.Sprintf("%s is within the version-skew policy", move.Target))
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
