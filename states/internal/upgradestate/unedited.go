package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/upgrade"
)

type unedited struct {
	state.Probe
	Goal    `yaml:",inline"`
	Patches string `yaml:"patches" doc:"A folder on the host with patches for kubeadm."`
	Discard bool   `yaml:"discard" doc:"Only warn of the edits that would be lost."`
}

func (u *unedited) Validate() error {
	return errors.Join(u.Goal.Validate(), validatePatches(u.Patches))
}

func (u *unedited) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if err := u.findPatches(ctx, call.Host); err != nil {
		return state.Verdict{}, err
	}
	if !call.Host.HasRole(state.RoleControlPlane) {
		return satisfied("no control plane")
	}
	due, _, err := u.controlPlaneDue(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if !due {
		return satisfied("kubeadm will not write the manifests again")
	}
	lost, err := u.lostEdits(ctx, call.Host)
	switch {
	case err != nil && u.Discard:
		call.Warn("edits to the manifests on %s may be lost: %v", call.Host.Name, err)
		return satisfied("not compared")
	case err != nil:
		return state.Verdict{}, err
	case len(lost) == 0:
		return satisfied("kubeadm would drop nothing")
	case u.Discard:
		call.Warn("the upgrade drops edits to the manifests on %s: %s", call.Host.Name, strings.Join(lost, "; "))
		return satisfied("edits will be dropped")
	}
	return state.Verdict{}, state.Permanent(fmt.Errorf("kubeadm would drop these edits to the manifests on %s:\n  %s\n"+
		"move them into ConfigMap kube-system/kubeadm-config or into a folder named with patches=, or give them up with discard_edits=true",
		call.Host.Name, strings.Join(lost, "\n  ")))
}

func (u *unedited) findPatches(ctx context.Context, h *state.Host) error {
	if u.Patches == "" {
		return nil
	}
	found, err := host.Exists(ctx, u.world.shell(h), u.Patches+"/.")
	if err == nil && !found {
		return state.Permanent(fmt.Errorf("%s has no folder %s; kubeadm needs the patches on every host, where the folder may be empty", h.Name, u.Patches))
	}
	return err
}

func (u *unedited) lostEdits(ctx context.Context, h *state.Host) ([]string, error) {
	config, err := u.config(ctx)
	if err != nil {
		return nil, err
	}
	return upgrade.LostEdits(ctx, u.world.shell(h), h.Name, config, u.Patches)
}
