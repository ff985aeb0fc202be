package upgradestate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
)

func kubeadmUpgradeNodeKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.upgrade_node",
		Doc:    "Runs `kubeadm upgrade node` on a Node that is no control plane, once every API server has the version.",
		Scope:  state.Targeted,
		Traits: state.Login | state.LeavesReceipts,
		Needs:  kube.ToUpgrade,
		New:    func() state.State { return &node{Goal: Goal{world: w}} },
	}
}

// node restarts nothing: on a worker, kubeadm only writes the files that the next kubelet reads.
type node struct {
	Goal    `yaml:",inline"`
	Kubeadm `yaml:",inline"`
}

func (n *node) Validate() error {
	return errors.Join(n.Goal.Validate(), kubeadm.ValidatePatches(n.Patches))
}

func (n *node) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if call.Host.HasRole(state.RoleControlPlane) {
		return state.Verdict{}, state.Permanent(fmt.Errorf("%s is a control plane; it takes kubeadm.upgrade_control_plane", call.Host.Name))
	}
	finished, err := n.kubeadmFinished(ctx, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if finished {
		return kit.Satisfied(fmt.Sprintf("the kubelet's configuration is at %s", n.target()))
	}
	return n.world.due(ctx, call, "would run "+n.step(&n.Goal, false).String())
}

func (n *node) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if err := n.requireAPIServers(ctx, call.Run); err != nil {
		return state.Outcome{}, err
	}
	return runStep(ctx, n.world, call, n.step(&n.Goal, false))
}
