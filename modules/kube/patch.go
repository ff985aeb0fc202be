package kube

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A nodePatch is a JSON merge patch. A nil label or annotation is removed.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Labels          map[string]*string `json:"labels,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool `json:"unschedulable,omitempty"`
		// Taints replaces the whole list.
		Taints *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
}

func (p *nodePatch) empty() bool {
	return len(p.Metadata.Labels)+len(p.Metadata.Annotations) == 0 && p.Spec.Unschedulable == nil && p.Spec.Taints == nil
}

// editNode applies, in one patch, what edit decides from the Node as it is. If anyone else writes
// in between, it reads and decides again. An error of edit is final.
func (c *Client) editNode(ctx context.Context, name string, edit func(Node, *nodePatch) error) error {
	_, err := persist(ctx, c.timing.outage, func() (Node, error) {
		node, err := c.getNode(ctx, name)
		if err != nil {
			return node, err
		}
		var patch nodePatch
		patch.Metadata.ResourceVersion = node.version
		patch.Metadata.Labels, patch.Metadata.Annotations = map[string]*string{}, map[string]*string{}
		if err := edit(node, &patch); err != nil {
			return node, Hopeless(err)
		}
		return node, c.patchNode(ctx, name, &patch)
	})
	return err
}

func (c *Client) patchNode(ctx context.Context, name string, patch *nodePatch) error {
	if patch.empty() {
		return nil
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	if _, err := c.api.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("patching Node %s: %w", name, err)
	}
	return nil
}
