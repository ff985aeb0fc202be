package upgradestate

import (
	"context"
	"errors"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
)

func kubeadmUneditedKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.unedited",
		Doc:    "Checks that the patches are on the host, and that kubeadm would drop nothing from a control plane's manifests.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		Needs:  kube.ToUpgrade,
		New:    func() state.State { return &unedited{Goal: Goal{world: w}} },
	}
}

type unedited struct {
	state.Probe
	Goal    `yaml:",inline"`
	Patches string `yaml:"patches" doc:"A folder on the host with patches for kubeadm."`
	Discard bool   `yaml:"discard" doc:"Only warn of the edits that would be lost."`
}

func (u *unedited) Validate() error {
	return errors.Join(u.Goal.Validate(), kubeadm.ValidatePatches(u.Patches))
}

func (u *unedited) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if err := kubeadm.FindPatches(ctx, u.world.shell(call.Host), call.Host.Name, u.Patches); err != nil {
		return state.Verdict{}, err
	}
	if !call.Host.HasRole(state.RoleControlPlane) {
		return kit.Satisfied("no control plane")
	}
	due, _, err := u.controlPlaneDue(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if !due {
		return kit.Satisfied("kubeadm will not write the manifests again")
	}
	lost, err := u.lostEdits(ctx, call.Host)
	switch {
	case err != nil && u.Discard:
		call.Warn("edits to the manifests on %s may be lost: %v", call.Host.Name, err)
		return kit.Satisfied("not compared")
	case err != nil:
		return state.Verdict{}, err
	case len(lost) == 0:
		return kit.Satisfied("kubeadm would drop nothing")
	case u.Discard:
		call.Warn("the upgrade drops edits to the manifests on %s: %s", call.Host.Name, strings.Join(lost, "; "))
		return kit.Satisfied("edits will be dropped")
	}
	return state.Verdict{}, state.Permanent(upgrade.EditsError(call.Host.Name, lost))
}

func (u *unedited) lostEdits(ctx context.Context, h *state.Host) ([]string, error) {
	config, err := u.config(ctx)
	if err != nil {
		return nil, err
	}
	return upgrade.LostEdits(ctx, u.world.shell(h), h.Name, config, u.Patches)
}
