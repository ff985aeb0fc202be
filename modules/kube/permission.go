package kube

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Permission is one kind of API call: on a resource, or else on a Path.
// An empty Namespace means all of them.
type Permission struct {
	Verb, Group, Resource, Subresource, Namespace, Name, Path string
}

// String gives the permission as `kubectl auth can-i` takes it.
func (p Permission) String() string {
	text := p.Verb + " " + p.Resource + p.Path
	for _, part := range [][2]string{{".", p.Group}, {"/", p.Name}, {" --subresource ", p.Subresource}, {" -n ", p.Namespace}} {
		if part[1] != "" {
			text += part[0] + part[1]
		}
	}
	return text
}

// What the Client's methods need.
var (
	// ToRead covers Nodes, Node, APIServers, Load, CheckDrained, AwaitBoot and Component.
	ToRead = []Permission{{Verb: "get", Resource: "nodes"}, {Verb: "list", Resource: "nodes"}, {Verb: "list", Resource: "pods"}}
	// ToHold covers Cordon, Uncordon, Release, RecordReboot and Quarantine.
	ToHold    = slices.Concat(ToRead, []Permission{{Verb: "patch", Resource: "nodes"}})
	ToForesee = slices.Concat(ToRead, []Permission{{Verb: "list", Group: "policy", Resource: "poddisruptionbudgets"}})
	ToDrain   = slices.Concat(ToForesee, []Permission{
		{Verb: "create", Resource: "pods", Subresource: "eviction"},
		{Verb: "get", Resource: "persistentvolumeclaims"},
		{Verb: "get", Resource: "persistentvolumes"},
	})
	// ToWatch covers whatever reads the cache.
	ToWatch = slices.Concat(ToForesee, []Permission{
		{Verb: "watch", Resource: "nodes"},
		{Verb: "watch", Resource: "pods"},
		{Verb: "watch", Group: "policy", Resource: "poddisruptionbudgets"},
	})
	ToSurvey = slices.Concat(ToRead, []Permission{{Verb: "list", Group: "apps", Resource: "daemonsets"}})
	ToProbe  = slices.Concat(ToRead, []Permission{{Verb: "get", Path: "/healthz"}, {Verb: "get", Path: "/readyz"}})
	ToLock   = []Permission{
		{Verb: "get", Group: "coordination.k8s.io", Resource: "leases", Namespace: leaseNamespace, Name: leaseName},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: leaseNamespace, Name: leaseName},
		{Verb: "create", Group: "coordination.k8s.io", Resource: "leases", Namespace: leaseNamespace},
	}
)

// Denied returns those of the permissions that the kubeconfig's user lacks.
func (c *Client) Denied(ctx context.Context, permissions []Permission) ([]Permission, error) {
	allowed := make([]bool, len(permissions))
	group, ctx := errgroup.WithContext(ctx)
	for i, permission := range permissions {
		group.Go(func() (err error) {
			allowed[i], err = persist(ctx, c.timing.blip, func() (bool, error) { return c.allowed(ctx, permission) })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var denied []Permission
	for i, permission := range permissions {
		if !allowed[i] {
			denied = append(denied, permission)
		}
	}
	return denied, nil
}

func (c *Client) allowed(ctx context.Context, p Permission) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	if p.Path != "" {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.Path}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Namespace: p.Namespace, Name: p.Name,
		}
	}
	answer, err := c.api.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking for permission to %s: %w", p, err)
	}
	return answer.Status.Allowed, nil
}
