package upgradestate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
)

// Goal holds the argument that all these kinds share.
type Goal struct {
	Version string `yaml:"version" arg:"required,short" doc:"The Kubernetes release, as in 1.34.3."`

	world world
}

// Validate refuses what is not a whole release.
func (g *Goal) Validate() error {
	_, err := upgrade.ParseTarget(g.Version)
	return err
}

func (g *Goal) target() *upgrade.Version {
	target, _ := upgrade.ParseTarget(g.Version) // Validate has passed
	return target
}

func (g *Goal) config(ctx context.Context) (upgrade.Config, error) {
	client, err := g.world.api()
	if err != nil {
		return upgrade.Config{}, err
	}
	text, err := client.PublishedConfiguration(ctx)
	if err != nil {
		return upgrade.Config{}, err
	}
	return upgrade.ParseConfig(text)
}

// controlPlanes returns the cluster's versions, but for those of its kubelets.
func (g *Goal) controlPlanes(ctx context.Context, run *state.Run) (upgrade.Cluster, error) {
	client, err := g.world.api()
	if err != nil {
		return upgrade.Cluster{}, err
	}
	tags, err := client.ControlPlaneTags(ctx)
	if err != nil {
		return upgrade.Cluster{}, err
	}
	config, err := g.config(ctx)
	cluster := upgrade.Cluster{Configured: upgrade.Oldest(config.KubernetesVersion), ControlPlanes: map[string]*upgrade.Version{}}
	for _, h := range run.Hosts {
		if h.Node && h.HasRole(state.RoleControlPlane) {
			cluster.ControlPlanes[h.Name] = upgrade.Oldest(tags[h.Name]...)
		}
	}
	return cluster, err
}

// versions returns all of the cluster's.
func (g *Goal) versions(ctx context.Context, run *state.Run) (upgrade.Cluster, error) {
	cluster, err := g.controlPlanes(ctx, run)
	if err != nil {
		return cluster, err
	}
	client, _ := g.world.api() // it has just served
	nodes, err := client.Nodes(ctx)
	cluster.Kubelets = make(map[string]*upgrade.Version, len(nodes))
	for _, node := range nodes {
		cluster.Kubelets[node.Name] = upgrade.Oldest(node.KubeletVersion)
	}
	return cluster, err
}

// checkSkew fails unless these control planes may take the version now.
func (g *Goal) checkSkew(cluster upgrade.Cluster, planes ...string) error {
	_, err := cluster.Judge(upgrade.Move{Target: g.target(), ControlPlanes: planes})
	return err
}

// requireAPIServers fails, as a refusal, unless every control plane has the version.
func (g *Goal) requireAPIServers(ctx context.Context, run *state.Run) error {
	cluster, err := g.controlPlanes(ctx, run)
	if err == nil {
		err = cluster.ReadyForKubelets(g.target())
	}
	return kit.Refused(err)
}

// kubeletReached reports whether the host's Node reports the version.
func (g *Goal) kubeletReached(ctx context.Context, h *state.Host) (bool, error) {
	client, err := g.world.api()
	if err != nil {
		return false, err
	}
	node, err := client.Node(ctx, h.Name)
	return upgrade.Reached(upgrade.Oldest(node.KubeletVersion), g.target()), err
}

// kubeadmFinished reports whether the host is past its `kubeadm upgrade`. A new kubelet says so
// for a host that was upgraded by hand, or that joined at the version.
func (g *Goal) kubeadmFinished(ctx context.Context, h *state.Host) (bool, error) {
	if reached, err := g.kubeletReached(ctx, h); reached || err != nil {
		return reached, err
	}
	return upgrade.Finished(ctx, g.world.shell(h), g.target())
}

// controlPlaneDue reports whether `kubeadm upgrade` has yet to run on a control plane, and whether as `apply`.
func (g *Goal) controlPlaneDue(ctx context.Context, call *state.Call) (due, apply bool, err error) {
	cluster, err := g.controlPlanes(ctx, call.Run)
	if err != nil {
		return false, false, err
	}
	apply = !upgrade.Reached(cluster.Configured, g.target())
	if apply || !upgrade.Reached(cluster.ControlPlanes[call.Host.Name], g.target()) {
		return true, apply, nil
	}
	// The add-ons come after the pods, so new pods alone do not prove that kubeadm got to its end.
	finished, err := g.kubeadmFinished(ctx, call.Host)
	return !finished, false, err
}
