package kube

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A Workload names a Deployment, a StatefulSet or a DaemonSet.
type Workload struct{ namespace, kind, name string }

var workloadKinds = map[string]string{
	"deployment": "deployment", "deployments": "deployment", "deploy": "deployment",
	"statefulset": "statefulset", "statefulsets": "statefulset", "sts": "statefulset",
	"daemonset": "daemonset", "daemonsets": "daemonset", "ds": "daemonset",
}

// UnmarshalText takes NAMESPACE/KIND/NAME, with any name that kubectl has for the kind.
func (w *Workload) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), "/")
	if len(parts) != 3 || parts[0] == "" || parts[2] == "" || workloadKinds[strings.ToLower(parts[1])] == "" {
		return fmt.Errorf("%q is not NAMESPACE/KIND/NAME, where KIND is deployment, statefulset or daemonset", text)
	}
	*w = Workload{parts[0], workloadKinds[strings.ToLower(parts[1])], parts[2]}
	return nil
}

func (w Workload) String() string { return w.namespace + "/" + w.kind + "/" + w.name }

// ToCheck is what CheckAvailable needs.
func (w Workload) ToCheck() Permission {
	return Permission{Verb: "get", Group: "apps", Resource: w.kind + "s", Namespace: w.namespace, Name: w.name}
}

// A headcount is a workload's replicas, as of the spec that its controller last saw.
type headcount struct {
	wanted, available int32
	// surplus counts old replicas that a rollout has yet to remove, and that available may include.
	surplus int32
	current bool
}

// CheckAvailable returns nil if every replica that the workload should have is available.
func (c *Client) CheckAvailable(ctx context.Context, w Workload) error {
	switch n, err := c.headcount(ctx, w); {
	case err != nil:
		return fmt.Errorf("%s cannot be read: %w", w, err)
	case !n.current:
		return fmt.Errorf("%s has changed, and its status is not up to date yet", w)
	case n.available < n.wanted:
		return fmt.Errorf("%s has %d of %d replicas available", w, n.available, n.wanted)
	case n.surplus > 0:
		return fmt.Errorf("%s is in the middle of a rollout", w)
	}
	return nil
}

func (c *Client) headcount(ctx context.Context, w Workload) (headcount, error) {
	apps := c.api.AppsV1()
	switch w.kind {
	case "deployment":
		d, err := apps.Deployments(w.namespace).Get(ctx, w.name, metav1.GetOptions{})
		if err != nil {
			return headcount{}, err
		}
		wanted := ptr.Deref(d.Spec.Replicas, 1)
		return headcount{wanted, d.Status.AvailableReplicas, d.Status.Replicas - wanted, d.Status.ObservedGeneration >= d.Generation}, nil
	case "statefulset":
		s, err := apps.StatefulSets(w.namespace).Get(ctx, w.name, metav1.GetOptions{})
		if err != nil {
			return headcount{}, err
		}
		return headcount{ptr.Deref(s.Spec.Replicas, 1), s.Status.AvailableReplicas, 0, s.Status.ObservedGeneration >= s.Generation}, nil
	}
	d, err := apps.DaemonSets(w.namespace).Get(ctx, w.name, metav1.GetOptions{})
	if err != nil {
		return headcount{}, err
	}
	return headcount{d.Status.DesiredNumberScheduled, d.Status.NumberAvailable, 0, d.Status.ObservedGeneration >= d.Generation}, nil
}
