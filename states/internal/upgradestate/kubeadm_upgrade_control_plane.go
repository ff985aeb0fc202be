package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmUpgradeControlPlaneKind(w world) kit.Kind {
	return kit.Kind{
		Name:         "kubeadm.upgrade_control_plane",
		Doc:          "Runs `kubeadm upgrade apply`, or `upgrade node` once a control plane has done that, if etcd can spare the host.",
		Scope:        state.Targeted,
		Traits:       state.Login | state.Disrupts | state.RestartsControlPlane | state.UpgradesControlPlane | state.LeavesReceipts,
		Needs:        kube.ToUpgrade,
		GuardsItself: true,
		New: func() state.State {
			return &controlPlane{Goal: Goal{world: w}, Restart: Restart{Timeout: restartTimeout}}
		},
	}
}

// memoApply is the memo's key for whether this host is the one that runs `upgrade apply`.
const memoApply = "apply"

type controlPlane struct {
	Goal    `yaml:",inline"`
	Kubeadm `yaml:",inline"`
	Restart `yaml:",inline"`
}

func (c *controlPlane) Validate() error {
	return errors.Join(c.Goal.Validate(), kubeadm.ValidatePatches(c.Patches), c.validate())
}

func (c *controlPlane) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if !call.Host.HasRole(state.RoleControlPlane) {
		return state.Verdict{}, state.Permanent(fmt.Errorf("%s is no control plane; it takes kubeadm.upgrade_node", call.Host.Name))
	}
	due, apply, err := c.controlPlaneDue(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if !due {
		return kit.Satisfied(fmt.Sprintf("the control plane is at %s", c.target()))
	}
	note := "would run " + c.step(&c.Goal, apply).String()
	if apply {
		note += ", or upgrade node if another control plane goes first"
	}
	verdict, err := c.world.due(ctx, call, note)
	if err == nil {
		verdict.Memo[memoApply] = strconv.FormatBool(apply)
	}
	return verdict, err
}

func (c *controlPlane) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return c.inTurn(ctx, c.world, call, func(ctx context.Context) (state.Outcome, error) {
		outcome, err := runStep(ctx, c.world, call, c.step(&c.Goal, call.Memo[memoApply] == "true"))
		if err != nil {
			return outcome, err
		}
		return outcome, site.Poll(ctx, call, func() error { return c.checkVersion(ctx, call) })
	})
}

func (c *controlPlane) checkVersion(ctx context.Context, call *state.Call) error {
	cluster, err := c.controlPlanes(ctx, call.Run)
	if err == nil && !upgrade.Reached(cluster.ControlPlanes[call.Host.Name], c.target()) {
		return fmt.Errorf("the control plane's pods on %s are not all at %s", call.Host.Name, c.target())
	}
	return err
}
