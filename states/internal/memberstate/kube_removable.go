package memberstate

import (
	"context"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeRemovableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kube.removable",
		Doc:    "Fails if the Node is the last that can run workloads and the run joins no other, holds local persistent volumes, could not be reset, or is where the cluster or any kubelet reaches the API.",
		Scope:  state.Targeted,
		Traits: state.Looks,
		Needs:  slices.Concat(kube.ToFindLocalData, kube.ToReadPublished),
		New:    func() state.State { return &removable{site: s} },
	}
}

type removable struct {
	state.Probe

	AbandonData bool `yaml:"abandon_data" doc:"Accept that the data in the Node's local persistent volumes is lost."`

	site *site.Site
}

func (r *removable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, node, err := findNode(ctx, r.site, call.Host.Name)
	if err != nil {
		return state.Verdict{}, err
	}
	if node == nil {
		return kit.Satisfied("not a Node")
	}
	if err := checkResettable(ctx, r.site, call); err != nil {
		return state.Verdict{}, err
	}
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return state.Verdict{}, err
	}
	if server, _, err := client.PublishedAccess(ctx); err == nil {
		if err := r.site.Endpoint(ctx, call, server, nodes).CheckOutlives(call.Host); err != nil {
			return state.Verdict{}, err
		}
	}
	if node.ControlPlane {
		if err := checkNoneDepends(ctx, r.site, call, client, nodes); err != nil {
			return state.Verdict{}, err
		}
	}
	if !call.Run.Has(state.Joins) && node.LastForWorkloads(nodes) {
		return state.Verdict{}, state.Permanent(fmt.Errorf(
			"%s is the last node that can run workloads: name a spare with replacement=HOST, or first join or uncordon another", node.Name))
	}
	switch volumes, err := client.LocalData(ctx, *node); {
	case err != nil:
		return state.Verdict{}, err
	case volumes != "" && !r.AbandonData:
		return state.Verdict{}, state.Permanent(fmt.Errorf(
			"%s holds local persistent volumes that are in use: %s; move their data, or give it up with abandon_data=true", node.Name, volumes))
	case volumes != "":
		call.Warn("the data in these local volumes on %s is abandoned, and their pods stay Pending until you delete the claims: %s", node.Name, volumes)
	}
	return kit.Satisfied("the cluster can do without it")
}
