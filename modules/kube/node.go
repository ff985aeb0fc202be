package kube

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"orchd/modules/kubeadm/layout"
)

// A Node is what orchd needs of a Kubernetes Node.
type Node struct {
	Name, Address, Zone, BootID, KubeletVersion string
	RuntimeVersion                              string
	Labels, Annotations                         map[string]string
	Created                                     time.Time
	Ready, ControlPlane, Cordoned, Quarantined  bool
	// Hold is nil unless orchd is, or was, working on the Node.
	Hold *Hold
	// Complaint is why the kubelet itself says that the Node is not Ready.
	Complaint string
	// PauseImage is the sandbox image, if that is among the few images that the Node lists.
	PauseImage string

	uid      types.UID
	deleting bool
	version  string
	taints   []corev1.Taint
	attached []corev1.AttachedVolume
}

// NodeOf is for a Node that has not come through a Client.
func NodeOf(raw *corev1.Node) Node { return trimNode(raw) }

func trimNode(raw *corev1.Node) Node {
	node := Node{
		Name: raw.Name, Address: nodeAddress(raw), Zone: raw.Labels[corev1.LabelTopologyZone],
		BootID: raw.Status.NodeInfo.BootID, KubeletVersion: raw.Status.NodeInfo.KubeletVersion,
		Labels: raw.Labels, Annotations: raw.Annotations, Created: raw.CreationTimestamp.Time,
		Cordoned: raw.Spec.Unschedulable, Hold: parseHold(raw.Annotations), deleting: raw.DeletionTimestamp != nil,
		uid: raw.UID, version: raw.ResourceVersion, taints: raw.Spec.Taints, attached: raw.Status.VolumesAttached,
	}
	_, node.ControlPlane = raw.Labels[layout.ControlPlaneLabel]
	node.PauseImage, node.RuntimeVersion = pauseImage(raw), raw.Status.NodeInfo.ContainerRuntimeVersion
	node.Quarantined = node.quarantineCounts()
	if node.recordoned() {
		node.Hold.Cordoned, node.Hold.Maintenance = false, nil
	}
	for _, condition := range raw.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Ready = condition.Status == corev1.ConditionTrue
			if condition.Status == corev1.ConditionFalse {
				node.Complaint = condition.Message
			}
		}
	}
	return node
}

func nodeAddress(raw *corev1.Node) string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP, corev1.NodeHostName} {
		for _, address := range raw.Status.Addresses {
			if address.Type == kind {
				return address.Address
			}
		}
	}
	return ""
}

// Nodes lists every Node, and learns from them which API servers there are to fail over to.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	nodes, err := persist(ctx, c.timing.blip, func() ([]Node, error) { return c.listNodes(ctx, "") })
	if err != nil {
		return nil, err
	}
	// Where the mirror pods cannot be read, the usual addresses serve for failing over.
	if _, err := c.learnAPIServers(ctx, nodes); err != nil {
		for _, address := range usualAPIServers(nodes) {
			c.AddAPIServers(address)
		}
	}
	return nodes, nil
}

func (c *Client) listNodes(ctx context.Context, selector string) ([]Node, error) {
	var nodes []Node
	err := eachPage(ctx, c.api.CoreV1().Nodes().List, metav1.ListOptions{LabelSelector: selector}, func(page *corev1.NodeList) {
		for i := range page.Items {
			nodes = append(nodes, trimNode(&page.Items[i]))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing Nodes: %w", err)
	}
	return nodes, nil
}

// Node reads one Node, riding out an API outage. The error is ErrNotFound if there is none.
func (c *Client) Node(ctx context.Context, name string) (Node, error) {
	return persist(ctx, c.timing.outage, func() (Node, error) { return c.getNode(ctx, name) })
}

func (c *Client) getNode(ctx context.Context, name string) (Node, error) {
	raw, err := c.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Node{}, noSuchNode(name)
	}
	if err != nil {
		return Node{}, fmt.Errorf("reading Node %s: %w", name, err)
	}
	return trimNode(raw), nil
}

func noSuchNode(name string) error { return Hopeless(fmt.Errorf("%w: %s", ErrNotFound, name)) }

// CheckBoot says why the Node is not yet Ready in that boot. Ready alone may date from the last one.
func (n Node) CheckBoot(bootID string) error {
	if n.BootID != bootID {
		return fmt.Errorf("the Node %s still reports boot ID %s, not the host's %s", n.Name, n.BootID, bootID)
	}
	return n.checkReady()
}

func (n Node) checkReady() error {
	if n.Complaint != "" {
		return fmt.Errorf("the Node %s is not Ready: %s", n.Name, n.Complaint)
	}
	if !n.Ready {
		return fmt.Errorf("the Node %s is not Ready", n.Name)
	}
	return nil
}

// AwaitBoot waits until the Node reports that boot ID and Ready, or ctx ends.
func (c *Client) AwaitBoot(ctx context.Context, node, bootID string, waiting func(string)) error {
	look := func(ctx context.Context) error {
		current, err := c.getNode(ctx, node)
		if err != nil {
			return err
		}
		return current.CheckBoot(bootID)
	}
	return c.pollNode(ctx, node, waiting, look, func(v *clusterView) bool {
		return v.nodes[node] != nil && v.nodes[node].CheckBoot(bootID) != nil
	})
}
