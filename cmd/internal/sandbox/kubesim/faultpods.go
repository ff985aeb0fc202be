package kubesim

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// slowStop is how long the pod of the slow-pod fault needs to stop.
const slowStop = 5 * time.Second

// faultName returns KIND-NODE, with a suffix if the fault has been injected there before.
func (c *Cluster) faultName(kind string, m *machine) string {
	name := kind + "-" + m.node.Name
	if len(c.pods.index[withLabel("app", name)]) > 0 {
		return c.generateName(name + "-")
	}
	return name
}

func (c *Cluster) faultDeployment(kind string, m *machine) *appsv1.Deployment {
	return newDeployment(metav1.NamespaceDefault, c.faultName(kind, m), 1)
}

// plantDeployment starts a deployment on the machine. Replacements of its pods may go anywhere.
func (c *Cluster) plantDeployment(m *machine, deployment *appsv1.Deployment) {
	c.plant(m, func() { c.deployments.put(deployment) })
}

func (c *Cluster) stuckBudget(m *machine) {
	deployment := c.faultDeployment("stuck", m)
	c.plantDeployment(m, deployment)
	c.addBudget(deployment, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0))})
}

// exhaustedBudget keeps the unready pod in a deployment of its own, so that its replacements are unready too.
func (c *Cluster) exhaustedBudget(m *machine) {
	healthy := c.faultDeployment("exhausted", m)
	ailing := healthy.DeepCopy()
	ailing.Name += "-canary"
	ailing.Spec.Template.Annotations = map[string]string{neverReady: "true"}
	c.plantDeployment(m, healthy)
	c.plantDeployment(m, ailing)
	c.addBudget(healthy, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(1))})
}

func (c *Cluster) barePod(m *machine) {
	name := c.faultName("bare", m)
	template := newTemplate(name)
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Namespace, pod.Name = metav1.NamespaceDefault, name
	c.plant(m, func() { c.pods.put(pod) })
}

func (c *Cluster) emptyDirPod(m *machine) {
	deployment := c.faultDeployment("emptydir", m)
	deployment.Spec.Template.Spec.Volumes = []corev1.Volume{{
		Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
	}}
	c.plantDeployment(m, deployment)
}

func (c *Cluster) slowPod(m *machine) {
	deployment := c.faultDeployment("slow", m)
	deployment.Spec.Template.Annotations = map[string]string{stopsIn: slowStop.String()}
	c.plantDeployment(m, deployment)
}

func (c *Cluster) tolerantPod(m *machine) {
	deployment := c.faultDeployment("tolerant", m)
	deployment.Spec.Template.Spec.Tolerations = tolerateAll
	deployment.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: m.node.Name}
	c.plantDeployment(m, deployment)
}

func (c *Cluster) attachedVolume(m *machine) {
	name := c.faultName("db", m)
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
	c.volumes.put(&corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef: &corev1.ObjectReference{Namespace: meta.Namespace, Name: name},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.sandbox.orchd.io", VolumeHandle: name},
			},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	})
	c.claims.put(&corev1.PersistentVolumeClaim{
		ObjectMeta: meta,
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: name},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
	template := newTemplate(name)
	template.Spec.Volumes = []corev1.Volume{{
		Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	}}
	spec := appsv1.StatefulSetSpec{Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template}
	c.plant(m, func() { c.statefulSets.put(&appsv1.StatefulSet{ObjectMeta: meta, Spec: spec}) })
}
