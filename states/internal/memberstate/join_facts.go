package memberstate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/site"
)

// joinFacts is all that a join rests on, at one moment.
type joinFacts struct {
	client *kube.Client
	setup  *kubeadm.Setup
	spare  kubeadm.Peer
	// node is nil until the spare has registered.
	node *kube.Node
}

func readJoinFacts(ctx context.Context, at *site.Site, h *state.Host) (s *joinFacts, err error) {
	s = &joinFacts{}
	// The host first: a join that ends in between must not look like one without a Node.
	if s.spare, err = examine(ctx, at, h); err != nil {
		return nil, err
	}
	if s.client, s.node, err = findNode(ctx, at, h.Name); err != nil {
		return nil, err
	}
	if s.setup, err = at.Setup(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func examine(ctx context.Context, s *site.Site, h *state.Host) (kubeadm.Peer, error) {
	machine, err := kubeadm.Examine(ctx, s.SSH(h))
	return kubeadm.Peer{Name: h.Name, Runner: s.SSH(h), Machine: machine}, err
}

func (s *joinFacts) joined() bool { return s.node != nil && s.spare.Enrolled && !s.spare.HalfJoined }

// checkVacant refuses a host that a join, or the undoing of one, would take from a cluster.
func (s *joinFacts) checkVacant() error {
	switch name := s.spare.Name; {
	case s.spare.HalfJoined:
		return nil
	case s.spare.Enrolled || s.spare.ControlPlane():
		return state.Permanent(fmt.Errorf("%s has been part of a cluster and was never reset; if it may be wiped, run `kubeadm reset` there", name))
	case s.spare.EtcdData != "":
		return state.Permanent(fmt.Errorf("%s has an etcd of its own, with its data in %s, which the undoing of a failed join would wipe", name, s.spare.EtcdData))
	case s.node != nil:
		return state.Permanent(fmt.Errorf("there is a Node %s already; if it is stale, use `orchd remove %[1]s --force`", name))
	}
	return nil
}

// versionProblem is "" if the spare is at the cluster's version.
func (s *joinFacts) versionProblem() string {
	wanted := s.setup.Version()
	if s.spare.Kubeadm == wanted && s.spare.Kubelet == wanted {
		return ""
	}
	return fmt.Sprintf("the cluster is at %s, and it has kubeadm %s and kubelet %s", wanted, cmp.Or(s.spare.Kubeadm, "missing"), cmp.Or(s.spare.Kubelet, "missing"))
}

// release is what the spare needs to be at the cluster's version.
func (s *joinFacts) release() host.KubeRelease {
	return host.KubeRelease{Version: strings.TrimPrefix(s.setup.Version(), "v"), Names: []string{"kubeadm", "kubelet", "kubectl"}, Downgrade: true}
}
