package recreatestate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/site"
)

// parallelLooks bounds the Nodes whose volumes are looked up at once.
const parallelLooks = 8

// possible has no target, so that it judges just the hosts that --group and --limit leave.
type possible struct {
	state.Probe

	site *site.Site
}

func (p *possible) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	hosts := call.Run.Uses[beginKind]
	if len(hosts) == 0 {
		return state.Verdict{Satisfied: true, Note: "no host will be recreated"}, nil
	}
	client, err := p.site.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	setup, err := readSetup(ctx, client)
	if err != nil {
		return state.Verdict{}, err
	}
	var obstacles []error
	for _, h := range hosts {
		obstacles = append(obstacles, obstacle(h, call.Run.Hosts, setup))
	}
	if err := errors.Join(obstacles...); err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	return state.Verdict{Satisfied: true, Note: "each host can join again"}, checkData(ctx, call, client)
}

func readSetup(ctx context.Context, client *kube.Client) (*kubeadm.Setup, error) {
	server, ca, err := client.PublishedAccess(ctx)
	if err != nil {
		return nil, err
	}
	configuration, err := client.PublishedConfiguration(ctx)
	if err != nil {
		return nil, err
	}
	return kubeadm.ParseSetup(configuration, server, ca)
}

// obstacle says why the host, once wiped, could not take its place again.
func obstacle(h *state.Host, all []*state.Host, setup *kubeadm.Setup) error {
	another := func(role string) bool {
		return slices.ContainsFunc(all, func(other *state.Host) bool {
			return other.Name != h.Name && other.HasRole(role) && !other.Recreating
		})
	}
	endpoint, _, _ := net.SplitHostPort(setup.Server)
	switch controlPlane, member := h.HasRole(state.RoleControlPlane), h.HasRole(state.RoleEtcd); {
	case h.Self:
		return errSelf(h)
	case member && (!controlPlane || !setup.Stacked()):
		return fmt.Errorf("%s is a member of an external etcd, which kubeadm would not join it to again", h.Name)
	case !controlPlane:
		return nil
	case member && !another(state.RoleEtcd):
		return fmt.Errorf("%s is the last etcd member; join another control plane first, or add --group workers", h.Name)
	case !another(state.RoleControlPlane):
		return fmt.Errorf("%s is the last control plane; join another first, or add --group workers", h.Name)
	case endpoint == h.Name || endpoint == h.Address:
		return fmt.Errorf("nodes join through %s, which is %s itself: first give the cluster a controlPlaneEndpoint that outlives it", setup.Server, h.Name)
	}
	return setup.CheckControlPlaneJoin()
}

// checkData foresees what each recreate.begin will find.
func checkData(ctx context.Context, call *state.Call, client *kube.Client) error {
	hosts := call.Run.Uses[beginKind]
	problems := make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(parallelLooks)
	for i, h := range hosts {
		for _, step := range call.Run.Steps(h) {
			planned, isBegin := step.(*begin)
			if !isBegin || h.Recreating {
				continue
			}
			group.Go(func() error {
				node, err := client.Node(ctx, h.Name)
				if err == nil {
					problems[i] = planned.checkData(ctx, call, client, node)
				}
				return err
			})
		}
	}
	err := group.Wait()
	return errors.Join(append(problems, err)...)
}
