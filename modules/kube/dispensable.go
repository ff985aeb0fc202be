package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/abridge"
)

// ToFindLocalData covers LocalData.
var ToFindLocalData = slices.Concat(ToRead, []Permission{{Verb: "list", Resource: "persistentvolumes"}})

// LocalData names the claimed persistent volumes that live on the Node's own disks. It is "" for none.
func (c *Client) LocalData(ctx context.Context, node Node) (string, error) {
	return persist(ctx, c.timing.blip, func() (string, error) {
		pods, err := c.podsOn(ctx, node.Name)
		if err != nil {
			return "", err
		}
		var found []string
		err = eachPage(ctx, c.api.CoreV1().PersistentVolumes().List, metav1.ListOptions{}, func(page *corev1.PersistentVolumeList) {
			for i := range page.Items {
				if volume := &page.Items[i]; livesOn(volume, node, pods) {
					found = append(found, fmt.Sprintf("%s (claim %s/%s)", volume.Name, volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name))
				}
			}
		})
		if err != nil {
			return "", fmt.Errorf("listing persistent volumes: %w", err)
		}
		return abridge.Join(found, ", "), nil
	})
}

// livesOn counts a volume whose pod is not running too: its data is lost all the same.
func livesOn(volume *corev1.PersistentVolume, node Node, pods []pod) bool {
	claim := volume.Spec.ClaimRef
	if claim == nil || volume.Status.Phase != corev1.VolumeBound {
		return false
	}
	mounted := slices.ContainsFunc(pods, func(p pod) bool { return p.namespace == claim.Namespace && slices.Contains(p.claims, claim.Name) })
	return pinnedTo(volume.Spec.NodeAffinity, node) || mounted && (volume.Spec.Local != nil || volume.Spec.HostPath != nil)
}

// pinnedTo goes by the value, since each local CSI driver has a label of its own for the Node's name.
func pinnedTo(affinity *corev1.VolumeNodeAffinity, node Node) bool {
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return false
	}
	term := affinity.Required.NodeSelectorTerms[0]
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 &&
			(r.Values[0] == node.Name || r.Values[0] == node.Labels[corev1.LabelHostname])
	})
}

// LastForWorkloads reports whether workloads that can run on the Node would have none of the others left.
func (n Node) LastForWorkloads(all []Node) bool {
	if n.ControlPlane && n.reserved() {
		return false
	}
	return !slices.ContainsFunc(all, func(other Node) bool {
		return other.Name != n.Name && other.Ready && !other.Cordoned && (!other.reserved() || n.reserved() && !other.ControlPlane)
	})
}

// reserved reports whether a taint of the operator's keeps ordinary pods away.
func (n Node) reserved() bool {
	return slices.ContainsFunc(n.operatorTaints(), func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}
