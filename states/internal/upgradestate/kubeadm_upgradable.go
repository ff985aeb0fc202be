package upgradestate

import (
	"context"
	"fmt"
	"slices"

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
	Goal  `yaml:",inline"`
	Chain bool `yaml:"chain" doc:"The hosts take their hops first, and kubelets may skip minor versions."`
}

func (u *upgradable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	cluster, err := u.versions(ctx, call.Run)
	if err != nil {
		return state.Verdict{}, err
	}
	planes, kubelets := call.Run.HostsWith(state.UpgradesControlPlane), call.Run.HostsWith(state.UpgradesKubelet)
	var warning string
	if u.Chain {
		err = judgeChain(cluster, u.target(), call.Run.Hosts[0].Route, planes, kubelets)
	} else {
		warning, err = cluster.Judge(upgrade.Move{Target: u.target(), ControlPlanes: kit.Names(planes), Kubelets: kit.Names(kubelets)})
	}
	if err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	if warning != "" {
		call.Warn("%s", warning)
	}
	return kit.Satisfied(fmt.Sprintf("%s is within the version-skew policy", u.target()))
}

// judgeChain plays the route through, and changes the cluster's maps as it goes.
func judgeChain(cluster upgrade.Cluster, target *upgrade.Version, route []string, planes, kubelets []*state.Host) error {
	for _, hop := range append(slices.DeleteFunc(slices.Clone(route), func(hop string) bool { return hop == target.String() }), target.String()) {
		version := upgrade.Oldest(hop)
		if _, err := cluster.Judge(upgrade.Move{Target: version, ControlPlanes: kit.Names(planes)}); err != nil {
			return err
		}
		for _, h := range planes {
			cluster.ControlPlanes[h.Name], cluster.Configured = version, version
		}
		moved := kit.Names(slices.DeleteFunc(slices.Clone(kubelets), func(h *state.Host) bool {
			return !version.EqualTo(target) && !slices.Contains(h.KubeletHops, hop)
		}))
		if _, err := cluster.Judge(upgrade.Move{Target: version, Kubelets: moved}); err != nil {
			return err
		}
		for _, name := range moved {
			cluster.Kubelets[name] = version
		}
	}
	return nil
}
