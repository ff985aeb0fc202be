package kubesim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// detachDelay is how long a volume stays attached after its last pod on the node has gone.
const detachDelay = 3 * time.Second

// volumesOf returns the CSI volumes that a pod claims.
func (c *Cluster) volumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for _, mounted := range pod.Spec.Volumes {
		if mounted.PersistentVolumeClaim == nil {
			continue
		}
		claim := c.claims.get(key{pod.Namespace, mounted.PersistentVolumeClaim.ClaimName})
		if claim == nil {
			continue
		}
		if volume := c.volumes.get(named(claim.Spec.VolumeName)); volume != nil && volume.Spec.CSI != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

func (c *Cluster) attachVolumes(pod *corev1.Pod) {
	for _, volume := range c.volumesOf(pod) {
		c.after(0, func() { c.syncAttachment(volume, pod.Spec.NodeName) })
	}
}

func (c *Cluster) detachVolumes(pod *corev1.Pod) {
	for _, volume := range c.volumesOf(pod) {
		c.after(detachDelay, func() { c.syncAttachment(volume, pod.Spec.NodeName) })
	}
}

// syncAttachment makes the VolumeAttachment and the Node's status say whether a pod there uses the volume.
func (c *Cluster) syncAttachment(volume *corev1.PersistentVolume, nodeName string) {
	used := slices.ContainsFunc(c.pods.find(onNode(nodeName)), func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(c.volumesOf(pod), func(v *corev1.PersistentVolume) bool { return v.Name == volume.Name })
	})
	k := named("csi-" + volume.Name + "-" + nodeName)
	switch attached := c.attachments.get(k) != nil; {
	case used == attached:
		return
	case used:
		c.attachments.put(&storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: k.name},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: volume.Spec.CSI.Driver, NodeName: nodeName,
				Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name},
			},
			Status: storagev1.VolumeAttachmentStatus{Attached: true},
		})
	default:
		c.attachments.remove(k)
	}
	if node := c.nodes.get(named(nodeName)); node != nil {
		c.nodes.put(withVolume(node, volume.Spec.CSI, used))
	}
}

func withVolume(node *corev1.Node, source *corev1.CSIPersistentVolumeSource, attached bool) *corev1.Node {
	name := corev1.UniqueVolumeName("kubernetes.io/csi/" + source.Driver + "^" + source.VolumeHandle)
	next := node.DeepCopy()
	status := &next.Status
	status.VolumesAttached = slices.DeleteFunc(status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == name })
	status.VolumesInUse = slices.DeleteFunc(status.VolumesInUse, func(v corev1.UniqueVolumeName) bool { return v == name })
	if attached {
		status.VolumesAttached = append(status.VolumesAttached, corev1.AttachedVolume{Name: name})
		status.VolumesInUse = append(status.VolumesInUse, name)
	}
	return next
}
