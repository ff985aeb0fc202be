package kubetest

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func newNode(name string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "0", Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")},
			Addresses:   []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			NodeInfo:    corev1.NodeSystemInfo{BootID: "boot-1"},
		},
	}
}

// Pod returns a ready pod of the ReplicaSet default/web, labelled app=web, with the changes made to it.
func Pod(name, node string, changes ...func(*corev1.Pod)) corev1.Pod {
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: name, UID: types.UID("uid-" + name),
			Labels: map[string]string{"app": "web"}, Annotations: map[string]string{},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{
			Phase:             corev1.PodRunning,
			Conditions:        []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			ContainerStatuses: []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}},
		},
	}
	for _, change := range changes {
		change(&pod)
	}
	return pod
}

// Bare takes a pod's controller away.
func Bare(p *corev1.Pod) { p.OwnerReferences = nil }

// Mirror makes a pod the mirror of a static one.
func Mirror(p *corev1.Pod) { p.Annotations[corev1.MirrorPodAnnotationKey] = "hash" }

// Finished makes a pod one that has run to its end.
func Finished(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }

// Unready takes a pod's readiness away.
func Unready(p *corev1.Pod) { p.Status.Conditions = nil }

// Terminating makes a pod one that is being deleted.
func Terminating(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }

// Tolerant makes a pod tolerate every taint.
func Tolerant(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

// EmptyDir gives a pod the emptyDir "scratch".
func EmptyDir(p *corev1.Pod) {
	p.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
}

// Daemon makes a pod one of the DaemonSet that CNI returns.
func Daemon(p *corev1.Pod) {
	p.OwnerReferences[0].Kind, p.OwnerReferences[0].Name, p.Labels["app"] = "DaemonSet", "cni", "cni"
	p.Spec.PriorityClassName = "system-node-critical"
}

// CNI returns the critical DaemonSet default/cni.
func CNI() appsv1.DaemonSet {
	set := appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "cni"}}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cni"}}
	set.Spec.Template.Spec.PriorityClassName = "system-node-critical"
	return set
}

// Budget returns a budget on three web pods that allows no disruption now. One of the limits is empty.
func Budget(name, minAvailable, maxUnavailable string) policyv1.PodDisruptionBudget {
	budget := policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	if minAvailable != "" {
		budget.Spec.MinAvailable = new(intstr.Parse(minAvailable))
	} else {
		budget.Spec.MaxUnavailable = new(intstr.Parse(maxUnavailable))
	}
	budget.Status.ExpectedPods, budget.Status.CurrentHealthy = 3, 2
	return budget
}
