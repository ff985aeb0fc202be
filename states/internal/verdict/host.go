package verdict

import (
	"context"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/settings"
)

// A hostInquiry is the part of an inquiry that is about one host.
type hostInquiry struct {
	*inquiry
	host  *state.Host
	shell host.Runner
}

func (q *hostInquiry) look(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, q.HostTimeout)
	defer cancel()
	if err := kubeadm.FindPatches(ctx, q.shell, q.host.Name, q.Patches); err != nil {
		q.block(Edits, "", err.Error(), "make the folder; it may be empty")
		return
	}
	first := q.lookAtReleases(ctx, q.lookAtKubeletEdits(ctx))
	if q.upgradesControlPlane() {
		q.lookAtManifestEdits(ctx, first)
	}
}

// lookAtReleases returns the first kubeadm that takes the cluster's configuration, if any. It stops early only after a blocker that nobody can ignore.
func (q *hostInquiry) lookAtReleases(ctx context.Context, kubelet settings.KubeletReport) (first *Kubeadm) {
	name, target := q.host.Name, q.Target.String()
	versions := append(slices.DeleteFunc(slices.Clone(q.host.Route), func(version string) bool {
		return !slices.Contains(q.host.Hops, version) && !slices.Contains(q.host.KubeletHops, version)
	}), target)
	machine, err := q.readMachine(ctx)
	if err != nil {
		q.block(Packages, name, "nothing can be fetched: "+err.Error(), "see `orchd doctor`")
		return nil
	}
	config := parseKubeletConfig(kubelet.Config)
	q.lookAtMachine(machine, config)
	if err := kubeadm.CheckReplaceable(ctx, q.shell, target); err != nil {
		q.block(Packages, name, err.Error(), "orchd upgrades only what packages have installed")
		return nil
	}
	if !q.hasRoom(machine, config, versions) {
		return nil
	}
	for _, version := range versions {
		k := q.fetch(ctx, version)
		if k == nil {
			continue
		}
		if version == target || slices.Contains(q.host.KubeletHops, version) {
			q.askKubelet(ctx, k, kubelet)
		}
		if q.lookAtRelease(ctx, k, machine) && first == nil {
			first = k
		}
	}
	return first
}

func (q *hostInquiry) upgradesControlPlane() bool {
	return q.run.Does(state.UpgradesControlPlane, q.host)
}

// fetch returns nil after a finding.
func (q *hostInquiry) fetch(ctx context.Context, version string) *Kubeadm {
	release := host.KubeRelease{Version: version, Names: []string{"kubeadm"}}
	if version == q.Target.String() || slices.Contains(q.host.KubeletHops, version) {
		release.Names = append(release.Names, "kubelet", "kubectl")
	}
	behind, err := release.Behind(ctx, q.shell)
	if err == nil && len(behind.Names) > 0 {
		err = behind.Fetch(ctx, q.shell)
	}
	if err != nil {
		q.block(Packages, q.host.Name, err.Error(), "mend the host's package sources, or choose a version from `orchd plan upgrade`")
		return nil
	}
	k, err := OpenKubeadm(ctx, q.shell, version, q.config.Text())
	if err != nil {
		q.block(Packages, q.host.Name, err.Error(), "let programs run from that folder, or make it a link to where they may")
		return nil
	}
	return k
}

// lookAtRelease reports whether its kubeadm takes the cluster's configuration.
func (q *hostInquiry) lookAtRelease(ctx context.Context, k *Kubeadm, machine machine) bool {
	version := k.release.Version
	images, err := k.images(ctx)
	if err != nil {
		q.block(Flags, "", fmt.Sprintf("kubeadm %s refuses the cluster's configuration: %v", version, err), "edit the ConfigMap kube-system/kubeadm-config")
		return false
	}
	isTarget := version == q.Target.String()
	if isTarget {
		q.askSystem(ctx, k, machine)
	}
	switch running := upgrade.Oldest(q.host.Facts["control_plane_version"]); {
	case !q.host.HasRole(state.RoleControlPlane):
		q.pullAddons(ctx, images, machine)
	case q.upgradesControlPlane() && !upgrade.Reached(running, upgrade.Oldest(version)):
		missing := q.pullControlPlane(ctx, k, machine)
		q.askComponents(ctx, k, machine, missing)
		if isTarget {
			q.lookAtEtcd(ctx, k, machine)
		}
	}
	return true
}
