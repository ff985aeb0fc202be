package recreatestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func recreatePossibleKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "recreate.possible",
		Doc:    "Refuses if a host that the run recreates could not join again, holds local persistent volumes, or runs orchd.",
		Traits: state.Looks,
		Needs:  slices.Concat(kube.ToFindLocalData, kube.ToReadPublished),
		New:    func() state.State { return &possible{site: s} },
	}
}

// parallelLooks bounds the Nodes whose volumes are looked up at once.
const parallelLooks = 8

// possible has no target, so that it judges just the hosts that --group and --limit leave.
type possible struct {
	state.Probe

	site *site.Site
}

func (p *possible) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	hosts := call.Run.HostsWith(state.Recreates)
	if len(hosts) == 0 {
		return kit.Satisfied("no host will be recreated")
	}
	client, err := p.site.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	setup, err := p.site.Setup(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := p.site.CheckJoinVersion(ctx, call.Run, setup); err != nil {
		return state.Verdict{}, err
	}
	endpoint := p.site.Endpoint(ctx, call, setup.Server, nodes)
	var obstacles []error
	for _, h := range hosts {
		obstacles = append(obstacles, cmp.Or(obstacle(h, call.Run.Hosts, setup), endpoint.CheckOutlives(h), p.checkKey(ctx, h)))
	}
	if err := errors.Join(obstacles...); err != nil {
		return state.Verdict{}, state.Permanent(err)
	}
	return state.Verdict{Satisfied: true, Note: "each host can join again"}, checkData(ctx, call, client)
}

// checkKey refuses a host whose new machine could never be trusted.
func (p *possible) checkKey(ctx context.Context, h *state.Host) error {
	if h.Recreating || !h.Up || h.LoginError != "" {
		return nil
	}
	if known, err := p.site.SSH(h).KeyOnRecord(ctx); known || err != nil {
		return err
	}
	return fmt.Errorf("no known_hosts file keeps the key of %s, so its new machine could not be told from an impostor; name one with ssh.known_hosts", h.Name)
}

// obstacle says why the host, once wiped, could not take its place again.
func obstacle(h *state.Host, all []*state.Host, setup *kubeadm.Setup) error {
	another := func(role string) bool {
		return slices.ContainsFunc(all, func(other *state.Host) bool {
			return other.Name != h.Name && other.HasRole(role) && !other.Recreating
		})
	}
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
	}
	return setup.CheckControlPlaneJoin()
}

// checkData foresees what each recreate.begin will find.
func checkData(ctx context.Context, call *state.Call, client *kube.Client) error {
	hosts := call.Run.HostsWith(state.Recreates)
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
