// Package memberstate holds the kinds of state by which a host enters the cluster or leaves it.
package memberstate

import (
	"context"
	"errors"
	"slices"

	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		kubeadmCertificatesKind(s),
		kubeadmJoinableKind(s),
		kubeadmJoinPackagesKind(s),
		kubeadmJoinKind(s),
		kubeadmResetKind(s),
		kubeadmGoneKind(s),
		kubeRemovableKind(s),
		kubeStatelessKind(s),
		kubeOutOfServiceKind(s),
		kubeNodeRemovedKind(s),
		kubeReplacesKind(s),
	}
}

// toJoin includes the deletion of a Node, since a join that fails is undone.
var toJoin = slices.Concat(kube.ToReadPublished, kube.ToDeleteNode)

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
