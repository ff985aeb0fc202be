package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/abridge"
)

// ToDeleteNode covers MarkOutOfService, Writers, PurgePods, AwaitDetached and DeleteNode, and the ledger.
var ToDeleteNode = slices.Concat(ToHold, ToKeepLedger, []Permission{{Verb: "delete", Resource: "nodes"}, {Verb: "delete", Resource: "pods"}})

// OutOfService reports whether the Node has the taint that says that its machine has stopped.
func (n Node) OutOfService() bool {
	return slices.ContainsFunc(n.taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
}

// MarkOutOfService lets Kubernetes give the Node's volumes and identities to others at once. Its machine must have stopped.
func (c *Client) MarkOutOfService(ctx context.Context, name string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if !node.OutOfService() {
			taint := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
			patch.Spec.Taints = new(append(slices.Clone(node.taints), taint))
		}
		return nil
	})
}

// Writers names what on the Node must never run in two places: its StatefulSet pods and attached volumes. It is "" for none.
func (c *Client) Writers(ctx context.Context, node Node) (string, error) {
	pods, err := persist(ctx, c.timing.outage, func() ([]pod, error) { return c.podsOn(ctx, node.Name) })
	var writers []string
	for i := range pods {
		if p := &pods[i]; p.ownerKind == "StatefulSet" && !p.finished() {
			writers = append(writers, "StatefulSet pod "+p.String())
		}
	}
	for _, volume := range node.attached {
		writers = append(writers, "volume "+string(volume.Name))
	}
	return abridge.Join(writers, ", "), err
}

// PodNames lists the pods that are bound to a Node, even to one that has been deleted.
func (c *Client) PodNames(ctx context.Context, node string) ([]string, error) {
	pods, err := persist(ctx, c.timing.outage, func() ([]pod, error) { return c.podsOn(ctx, node) })
	names := make([]string, len(pods))
	for i := range pods {
		names[i] = pods[i].String()
	}
	return names, err
}

// PurgePods deletes a Node's pods without waiting for a kubelet that will never answer.
// It returns the names of those that a drain would have evicted.
func (c *Client) PurgePods(ctx context.Context, node string) (workloads []string, err error) {
	pods, err := persist(ctx, c.timing.outage, func() ([]pod, error) { return c.podsOn(ctx, node) })
	for i := range pods {
		p := &pods[i]
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &p.uid}}
		if failure := c.deleteOnce(ctx, c.api.CoreV1().Pods(p.namespace).Delete, p.name, options); failure != nil {
			err = errors.Join(err, fmt.Errorf("deleting pod %s: %w", p, failure))
		} else if !p.stays() {
			workloads = append(workloads, p.String())
		}
	}
	return workloads, err
}

// AwaitDetached waits until the Node has no volume attached, or ctx ends.
func (c *Client) AwaitDetached(ctx context.Context, name string, waiting func(string)) error {
	return Poll(ctx, waiting, func(ctx context.Context) error {
		node, err := c.getNode(ctx, name)
		if err == nil && len(node.attached) > 0 {
			err = fmt.Errorf("volume %s is still attached to %s", node.attached[0].Name, name)
		}
		return err
	})
}

// DeleteNode deletes that very Node, and waits until it has gone, or ctx ends.
func (c *Client) DeleteNode(ctx context.Context, node Node, waiting func(string)) error {
	// It names the version that it read, so that Lease.AnnounceToCluster voids it.
	_, err := persist(ctx, c.timing.outage, func() (Node, error) {
		current, err := c.getNode(ctx, node.Name)
		if err != nil || current.uid != node.uid {
			return current, err
		}
		unchanged := &metav1.Preconditions{UID: &node.uid, ResourceVersion: &current.version}
		return current, c.api.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: unchanged})
	})
	if err != nil && !errors.Is(err, ErrNotFound) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting Node %s: %w", node.Name, err)
	}
	return Poll(ctx, waiting, func(ctx context.Context) error {
		switch current, err := c.getNode(ctx, node.Name); {
		case errors.Is(err, ErrNotFound):
			return nil
		case err != nil:
			return err
		case current.uid != node.uid:
			return Hopeless(fmt.Errorf("the Node %s has come back, so its kubelet still runs; stop that, or power the host off", node.Name))
		}
		return fmt.Errorf("the Node %s is still there; a finalizer may hold it", node.Name)
	})
}

// deleteOnce succeeds if the object is gone, or another has taken its name.
func (c *Client) deleteOnce(
	ctx context.Context, remove func(context.Context, string, metav1.DeleteOptions) error, name string, options metav1.DeleteOptions,
) error {
	_, err := persist(ctx, c.timing.outage, func() (struct{}, error) {
		if err := remove(ctx, name, options); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	return err
}
