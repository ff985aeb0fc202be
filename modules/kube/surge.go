package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"orchd/modules/kube/forecast"
)

// surgeLabel says that a Deployment's second replica is orchd's. It is a label so that any
// later run can find it, and because an annotation would be copied to the ReplicaSet for good.
const surgeLabel = "orchd.io/surged"

// ToSurge is what surges need beside ToForecast.
var ToSurge = []Permission{
	{Verb: "list", Group: "apps", Resource: "deployments"},
	{Verb: "get", Group: "apps", Resource: "deployments"},
	{Verb: "patch", Group: "apps", Resource: "deployments"},
	{Verb: "list", Group: "autoscaling", Resource: "horizontalpodautoscalers"},
}

// A surgePatch is a JSON merge patch. A nil label is removed.
type surgePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Replicas int32 `json:"replicas"`
	} `json:"spec"`
}

// BeginSurge gives a Deployment, named NAMESPACE/NAME, its second replica, unless it has one.
func (c *Client) BeginSurge(ctx context.Context, deployment string) error {
	c.marks.made.Store(true)
	return c.withDeployment(ctx, deployment, func(d *appsv1.Deployment) error {
		// The forecast may be hours old.
		singles := forecast.Deployments{}
		singles.Put(d)
		if err := c.markAutoscaled(ctx, d.Namespace, singles); err != nil {
			return err
		}
		switch obstacle, single := singles[types.NamespacedName{Namespace: d.Namespace, Name: d.Name}]; {
		case !single:
			return nil
		case obstacle != "":
			return Hopeless(errors.New("the pod can have no second replica: " + obstacle))
		}
		return c.patchSurge(ctx, d, 2, new("true"))
	})
}

// EndSurge puts a Deployment back as it was. A number of replicas that someone has set since stays.
func (c *Client) EndSurge(ctx context.Context, deployment string) error {
	return c.withDeployment(ctx, deployment, func(d *appsv1.Deployment) error {
		if _, surged := d.Labels[surgeLabel]; !surged {
			return nil
		}
		replicas := ptr.Deref(d.Spec.Replicas, 1)
		if replicas == 2 {
			replicas = 1
		}
		return c.patchSurge(ctx, d, replicas, nil)
	})
}

func (c *Client) endAllSurges(ctx context.Context) error {
	surged, err := persist(ctx, c.timing.blip, func() (*appsv1.DeploymentList, error) {
		return c.api.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: surgeLabel})
	})
	if apierrors.IsForbidden(err) {
		return nil // such a user cannot have begun one
	}
	if err != nil {
		return fmt.Errorf("listing Deployments: %w", err)
	}
	for i := range surged.Items {
		err = errors.Join(err, c.EndSurge(ctx, surged.Items[i].Namespace+"/"+surged.Items[i].Name))
	}
	return err
}

// withDeployment reads afresh for as long as edit meets a conflict. A Deployment that has gone needs nothing.
func (c *Client) withDeployment(ctx context.Context, deployment string, edit func(*appsv1.Deployment) error) error {
	namespace, name, _ := strings.Cut(deployment, "/")
	_, err := persist(ctx, c.timing.outage, func() (*appsv1.Deployment, error) {
		d, err := c.api.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return d, edit(d)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("scaling Deployment %s: %w", deployment, err)
	}
	return nil
}

// patchSurge changes the replicas and the label at once, so that no crash can part them.
func (c *Client) patchSurge(ctx context.Context, d *appsv1.Deployment, replicas int32, label *string) error {
	var patch surgePatch
	patch.Metadata.ResourceVersion, patch.Metadata.Labels = d.ResourceVersion, map[string]*string{surgeLabel: label}
	patch.Spec.Replicas = replicas
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.api.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, body, metav1.PatchOptions{})
	}
	return err
}
