// Package memberstate holds the kinds of state by which a host enters the cluster or leaves it.
package memberstate

import (
	"context"
	"errors"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []state.Kind {
	const changes = state.Login | state.Disrupts
	return []state.Kind{{
		Name: "kubeadm.certificates", Scope: state.Targeted, Traits: state.Looks | state.Login,
		Doc: "Fails if one of the cluster's certificates on the host has expired, and warns of those that soon will.",
		New: func() state.State { return &certificates{site: s, WarnWithin: 30 * 24 * time.Hour} },
	}, {
		Name: "kubeadm.joinable", Scope: state.Targeted, Traits: state.Looks | state.Login,
		Doc: "Reports all that would make kubeadm.join refuse the host.",
		New: func() state.State { return &joinable{Entry: Entry{site: s}} },
	}, {
		Name: packagesKind, Scope: state.Targeted, Traits: changes,
		Doc: "Installs kubeadm, kubelet and kubectl at the cluster's version, on a host that has another and is yet to join.",
		New: func() state.State { return &joinPackages{site: s} },
	}, {
		Name: site.JoinKind, Scope: state.Targeted, Traits: changes,
		Doc: "Joins the host to the cluster with a token of its own. A join that fails is undone.",
		New: func() state.State { return &join{Entry: Entry{site: s}, Timeout: 10 * time.Minute} },
	}, {
		Name: resetKind, Scope: state.Targeted, Traits: changes,
		Doc: "Disables the kubelet, runs kubeadm reset, and wipes the host's credentials and etcd data. It refuses an etcd member.",
		New: func() state.State { return &reset{site: s, Timeout: 10 * time.Minute} },
	}, {
		Name: "kubeadm.gone", Scope: state.Targeted, Traits: state.Looks,
		Doc: "Fails if the host still has a Node or an etcd member, and warns if it was not wiped. The host may be down.",
		New: func() state.State { return &gone{site: s} },
	}, {
		Name: "kube.removable", Scope: state.Targeted, Traits: state.Looks,
		Doc: "Fails if the Node is the last that can run workloads and the run joins no other, holds local persistent volumes, or is the cluster's endpoint.",
		New: func() state.State { return &removable{site: s} },
	}, {
		Name: "kube.stateless", Scope: state.Targeted, Traits: state.Looks,
		Doc: "Fails if the Node has attached volumes or StatefulSet pods, and is not marked out of service.",
		New: func() state.State { return &stateless{site: s} },
	}, {
		Name: "kube.out_of_service", Scope: state.Targeted, Traits: state.Disrupts,
		Doc: "Gives the Node the out-of-service taint, which frees its volumes. Its machine must have stopped.",
		New: func() state.State { return &outOfService{site: s} },
	}, {
		Name: site.NodeRemovedKind, Scope: state.Targeted, Traits: state.Disrupts,
		Doc: "Remembers the host as removed, with its labels, taints and cordon, and deletes its Node and the pods left on it.",
		New: func() state.State { return &nodeRemoved{site: s, Timeout: time.Minute} },
	}, {
		Name: "kube.replaces", Scope: state.Targeted,
		Doc: "Records that the host takes the place of a removed one. Later runs see that as the latter's replaced_by and replacement_due.",
		New: func() state.State { return &replaces{site: s} },
	}}
}

// Needs returns the API calls of each kind, for kube.permitted.
func Needs() map[string][]kube.Permission {
	toJoin := slices.Concat(kube.ToReadPublished, kube.ToDeleteNode) // a join that fails is undone
	toLook := slices.Concat(kube.ToReadPublished, kube.ToRead)
	return map[string][]kube.Permission{
		"kubeadm.joinable": toJoin, site.JoinKind: toJoin, resetKind: kube.ToReadPublished,
		packagesKind: toLook, "kubeadm.gone": toLook,
		"kube.removable": slices.Concat(kube.ToFindLocalData, kube.ToReadPublished), "kube.stateless": kube.ToRead,
		"kube.out_of_service": kube.ToHold, site.NodeRemovedKind: kube.ToDeleteNode, "kube.replaces": kube.ToKeepLedger,
	}
}

const (
	resetKind    = "kubeadm.reset"
	packagesKind = "kubeadm.join_packages"
)

func satisfied(note string) (state.Verdict, error) {
	return state.Verdict{Satisfied: true, Note: note}, nil
}

func validateTimeout(timeout time.Duration) error {
	if timeout <= 0 {
		return errors.New("timeout must be more than 0")
	}
	return nil
}

// findNode returns a nil Node if there is none of that name.
func findNode(ctx context.Context, s *site.Site, name string) (*kube.Client, *kube.Node, error) {
	client, err := s.Kube()
	if err != nil {
		return nil, nil, err
	}
	switch node, err := client.Node(ctx, name); {
	case errors.Is(err, kube.ErrNotFound):
		return client, nil, nil
	case err != nil:
		return nil, nil, err
	default:
		return client, &node, nil
	}
}

func waiting(call *state.Call) func(string) {
	return func(what string) { call.Waiting("%s", what) }
}
