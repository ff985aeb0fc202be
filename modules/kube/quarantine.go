package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// quarantineAnnotation holds the date of the cordon that it is about, or undated.
	quarantineAnnotation = "orchd.io/quarantined"
	undated              = "true"
)

// Quarantine turns orchd's Hold into the operator's cordon and marks the Node, so that runs pass it
// by until it is uncordoned. orchd's load balancer label goes, since nobody would remove it later.
func (c *Client) Quarantine(ctx context.Context, node string) error {
	return c.editNode(ctx, node, func(current Node, patch *nodePatch) error {
		switch {
		case current.Hold != nil:
			patch.undo(current)
		case current.Quarantined:
			return nil
		case !current.Cordoned:
			return fmt.Errorf("%s is not cordoned, and no run has left it unfinished; "+
				"to quarantine it all the same, `kubectl cordon %s` first", node, node)
		}
		patch.Spec.Unschedulable = new(true)
		patch.Metadata.Annotations[quarantineAnnotation] = new(current.cordonDate())
		return nil
	})
}

// quarantineCounts reports whether the Node has stayed cordoned since it was marked.
func (n Node) quarantineCounts() bool {
	mark, marked := n.Annotations[quarantineAnnotation]
	date := n.cordonDate()
	return marked && n.Cordoned && (mark == date || mark == undated || date == undated)
}

// cordonDate tells one cordon from the next, by the taint that Kubernetes adds for each.
func (n Node) cordonDate() string {
	for _, taint := range n.taints {
		if n.Cordoned && taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.UTC().Format(time.RFC3339)
		}
	}
	return undated
}
