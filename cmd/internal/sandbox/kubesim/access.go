package kubesim

import (
	"fmt"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A permission is a verb and a resource, with its subresource if it has one: create pods/eviction.
type permission struct{ verb, resource string }

var (
	evictPod     = permission{"create", "pods/eviction"}
	reviewAccess = permission{"create", "selfsubjectaccessreviews"}

	verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete"}
)

func (p permission) String() string { return p.verb + " " + p.resource }

// forbid takes VERB:RESOURCE.
func (c *Cluster) forbid(rule string) error {
	verb, resource, _ := strings.Cut(rule, ":")
	if !slices.Contains(verbs, verb) {
		return fmt.Errorf("want forbid=VERB:RESOURCE, where VERB is one of %s", strings.Join(verbs, ", "))
	}
	parent, _, _ := strings.Cut(resource, "/")
	served := []string{reviewAccess.resource}
	for known := range c.tables {
		served = append(served, known.Resource)
	}
	if !slices.Contains(served, parent) {
		slices.Sort(served)
		return fmt.Errorf("there is no resource %q; there are %s", parent, strings.Join(served, ", "))
	}
	c.forbidden = append(c.forbidden, permission{verb, resource})
	return nil
}

func (c *Cluster) authorize(r *request) error {
	if wanted := r.permission(); slices.Contains(c.forbidden, wanted) {
		return apierrors.NewForbidden(r.resource.GroupResource(), r.key.name,
			fmt.Errorf("user \"sandbox\" cannot %s resource %q", wanted.verb, wanted.resource))
	}
	return nil
}

func (c *Cluster) review(r *request) (runtime.Object, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	if err := decode(r.body, review); err != nil {
		return nil, err
	}
	review.TypeMeta = metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"}
	asked := review.Spec.ResourceAttributes
	review.Status.Allowed = asked == nil ||
		!slices.Contains(c.forbidden, permission{asked.Verb, path.Join(asked.Resource, asked.Subresource)})
	return review, nil
}
