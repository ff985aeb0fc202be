package site

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
)

// Setup reads how kubeadm has set the cluster up. It needs kube.ToReadPublished.
func (s *Site) Setup(ctx context.Context) (*kubeadm.Setup, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, err
	}
	server, ca, err := client.PublishedAccess(ctx)
	if err != nil {
		return nil, err
	}
	configuration, err := client.PublishedConfiguration(ctx)
	if err != nil {
		return nil, err
	}
	setup, err := kubeadm.ParseSetup(configuration, server, ca)
	if err != nil {
		return nil, state.Permanent(err)
	}
	return setup, nil
}

// CheckJoinVersion refuses a half-upgraded cluster, whose configuration would give a new node
// another version than its API servers have. It needs kube.ToRead.
func (s *Site) CheckJoinVersion(ctx context.Context, run *state.Run, setup *kubeadm.Setup) error {
	client, err := s.Kube()
	if err != nil {
		return err
	}
	tags, err := client.ControlPlaneTags(ctx)
	if err != nil {
		return err
	}
	return checkJoinVersion(run, setup.Version(), tags)
}

// checkJoinVersion passes over versions that cannot be read, and over control planes that leave for good.
func checkJoinVersion(run *state.Run, configured string, tags map[string][]string) error {
	cluster := upgrade.Cluster{Configured: upgrade.Oldest(configured), ControlPlanes: map[string]*upgrade.Version{}}
	if cluster.Configured == nil {
		return nil
	}
	for _, h := range run.Hosts {
		leaves := does(run, state.RemovesNode, h) && !does(run, state.Joins, h)
		if version := upgrade.Oldest(tags[h.Name]...); version != nil && h.HasRole(state.RoleControlPlane) && !leaves {
			cluster.ControlPlanes[h.Name] = version
		}
	}
	if err := cluster.ReadyForKubelets(cluster.Configured); err != nil {
		return state.Permanent(fmt.Errorf("nodes join at the version in kubeadm's configuration, but %w; finish the upgrade first", err))
	}
	return nil
}
