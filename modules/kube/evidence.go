package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// ToGatherEvidence covers Heartbeat and PodWarnings. A run goes on without.
var ToGatherEvidence = []Permission{
	{Verb: "get", Group: "coordination.k8s.io", Resource: "leases", Namespace: corev1.NamespaceNodeLease},
	{Verb: "list", Resource: "events"},
}

// Heartbeat is when the kubelet last renewed its Lease, by its own clock. It is zero if there is no Lease.
func (c *Client) Heartbeat(ctx context.Context, node string) (time.Time, error) {
	lease, err := c.api.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && lease.Spec.RenewTime == nil {
		return time.Time{}, nil
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("reading the Lease of %s: %w", node, err)
	}
	return lease.Spec.RenewTime.Time, nil
}

// PodWarnings returns the last few warnings among a pod's events, the oldest first.
func (c *Client) PodWarnings(ctx context.Context, namespace, name string) ([]string, error) {
	const most, lately = 3, 10 * time.Minute
	selector := fields.Set{"involvedObject.kind": "Pod", "involvedObject.name": name, "type": corev1.EventTypeWarning}
	list, err := c.api.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, fmt.Errorf("listing events: %w", err)
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	var warnings []string
	for _, event := range list.Items {
		if c.servers.now().Sub(event.LastTimestamp.Time) > lately {
			continue // it may be of an earlier pod of that name
		}
		// Of those with one reason, which differ in little but an ID, the last will do.
		prefix := event.Reason + ": "
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return strings.HasPrefix(w, prefix) })
		warnings = append(warnings, prefix+event.Message)
	}
	return warnings[max(0, len(warnings)-most):], nil
}

// DNSDown reports whether the cluster has DNS pods and none is ready, as when they can only run on a Node that is drained.
func (c *Client) DNSDown(ctx context.Context) bool {
	pods, err := c.dnsPods(ctx)
	return err == nil && len(pods) > 0 && !slices.ContainsFunc(pods, func(p pod) bool { return p.ready && !p.terminating })
}

// DNSPodsAwayFrom returns the addresses of the ready DNS pods on other Nodes, which nearly every pod may reach.
func (c *Client) DNSPodsAwayFrom(ctx context.Context, node string) (addresses []string, err error) {
	pods, err := c.dnsPods(ctx)
	for _, p := range pods {
		if p.ready && !p.terminating && p.node != node && p.address != "" {
			addresses = append(addresses, p.address)
		}
	}
	return addresses, err
}

func (c *Client) dnsPods(ctx context.Context) ([]pod, error) {
	return c.listPods(ctx, metav1.NamespaceSystem, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
}

// Pressures names what the kubelet says that the Node is short of.
func (n Node) Pressures() (taints []string) {
	for _, taint := range n.taints {
		switch taint.Key {
		case corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable:
			taints = append(taints, taint.Key)
		}
	}
	return taints
}
