package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
	"orchd/states/internal/verdict"
	"orchd/states/site"
)

func kubeadmUpgradeControlPlaneKind(w world) kit.Kind {
	return kit.Kind{
		Name:         "kubeadm.upgrade_control_plane",
		Doc:          "Runs `kubeadm upgrade apply`, or `upgrade node` once a control plane has done that, if etcd can spare the host.",
		Scope:        state.Targeted,
		Traits:       state.Login | state.Disrupts | state.RestartsControlPlane | state.UpgradesControlPlane | state.LeavesReceipts,
		Needs:        slices.Concat(kube.ToUpgrade, kube.ToSurvey),
		GuardsItself: true,
		New: func() state.State {
			return &controlPlane{Goal: Goal{world: w}, Restart: Restart{Timeout: restartTimeout}}
		},
	}
}

// The memo's keys: whether this host is the one that runs `upgrade apply`, and the add-ons that the cluster does without.
const (
	memoApply   = "apply"
	memoWithout = "without"
)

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
	absent, err := c.world.absentAddons(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	answer, err := c.world.due(ctx, call, note)
	if err == nil {
		answer.Memo[memoApply], answer.Memo[memoWithout] = strconv.FormatBool(apply), strings.Join(absent, " ")
	}
	return answer, err
}

func (c *controlPlane) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	step := c.step(&c.Goal, call.Memo[memoApply] == "true")
	step.Without, step.ControlPlane = strings.Fields(call.Memo[memoWithout]), call.Host.Name
	// On a repeat kubeadm may be at work, and the cluster in no state to be judged.
	if !call.Repeat {
		if err := c.checkReady(ctx, call); err != nil {
			return state.Outcome{}, kit.Refused(err)
		}
	}
	return c.inTurn(ctx, c.world, call, func(ctx context.Context) (state.Outcome, error) {
		stop := tellProgress(ctx, c.world.shell(call.Host), call)
		outcome, err := runStep(ctx, c.world, call, step)
		stop()
		if err != nil {
			return outcome, err
		}
		return outcome, site.Poll(ctx, call, func() error { return c.checkVersion(ctx, call) })
	})
}

// checkReady is the last look at the skew, and at etcd's own path, which kubeadm does not check.
func (c *controlPlane) checkReady(ctx context.Context, call *state.Call) error {
	cluster, err := c.versions(ctx, call.Run)
	if err != nil {
		return err
	}
	if err := c.checkSkew(cluster, call.Host.Name); err != nil {
		return err
	}
	config, err := c.config(ctx)
	if err != nil {
		return err
	}
	next, err := verdict.OpenKubeadm(ctx, c.world.shell(call.Host), c.target().String(), config.Text())
	if err != nil {
		return err
	}
	_, target, err := next.EtcdImage(ctx)
	if target == nil {
		return err
	}
	members, err := c.world.etcdVersions(ctx)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if step := verdict.StepBefore(members[name], target); step != nil {
			return fmt.Errorf("etcd member %s is at %s, and every member must be at %s before one goes to %s; the built-in upgrade takes that step",
				name, members[name], step, target)
		}
	}
	return err
}

func (c *controlPlane) checkVersion(ctx context.Context, call *state.Call) error {
	cluster, err := c.controlPlanes(ctx, call.Run)
	if err == nil && !upgrade.Reached(cluster.ControlPlanes[call.Host.Name], c.target()) {
		return fmt.Errorf("the control plane's pods on %s are not all at %s", call.Host.Name, c.target())
	}
	return err
}
