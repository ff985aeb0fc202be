package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Volumes holds persistent volumes by their claims.
type Volumes map[name]volume

type volume struct {
	// reach is the Nodes that can mount it, or nil for all.
	reach *corev1.NodeSelector
	// shared says that several Nodes can mount it at once.
	shared bool
}

// Put adds a volume, if it is claimed.
func (index Volumes) Put(raw *corev1.PersistentVolume) {
	claim := raw.Spec.ClaimRef
	if claim == nil || raw.Status.Phase != corev1.VolumeBound {
		return
	}
	v := volume{shared: slices.ContainsFunc(raw.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	})}
	if raw.Spec.NodeAffinity != nil {
		v.reach = raw.Spec.NodeAffinity.Required
	}
	index[name{Namespace: claim.Namespace, Name: claim.Name}] = v
}

func (index Volumes) of(p *pod) (volumes []volume) {
	for _, claim := range p.asks().claims {
		volumes = append(volumes, index[name{Namespace: p.Namespace, Name: claim}])
	}
	return volumes
}
