package kubesim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Publish adds a ConfigMap with one entry.
func (c *Cluster) Publish(namespace, name, key, value string) {
	c.do(func() {
		c.addNamespace(namespace)
		configMaps := typed[*corev1.ConfigMap]{c.tables[corev1.SchemeGroupVersion.WithResource("configmaps")]}
		configMaps.put(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{key: value}})
	})
}

// Register adds a Node, as its kubelet would. A control plane gets kubeadm's taint if tainted.
func (c *Cluster) Register(spec NodeSpec, tainted bool) {
	c.do(func() { c.addNode(spec, tainted) })
}

func (c *Cluster) localVolume(m *machine) {
	name := c.faultName("local", m)
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{m.node.Name}}
	c.volumes.put(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef:               &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/srv/data"}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}},
			}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	})
}
