package kubesim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncDeployment keeps one ReplicaSet. A changed template reaches new pods only: nothing rolls.
func (c *Cluster) syncDeployment(k key) {
	deployment := c.deployments.get(k)
	if deployment == nil {
		return
	}
	spec := appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: deployment.Spec.Selector, Template: deployment.Spec.Template}
	sets := c.replicaSets.find(ownedBy(deployment))
	if len(sets) == 0 {
		meta := dependentOf(deployment, c.generateName(k.name+"-"), spec.Template.Labels)
		c.replicaSets.put(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: spec})
		return
	}
	set := *sets[0]
	if deployment.Status.ObservedGeneration != deployment.Generation {
		set.Spec = spec
		set.Generation++
		c.replicaSets.put(&set)
	} else if deployment.Status.Replicas == set.Status.Replicas && deployment.Status.ReadyReplicas == set.Status.ReadyReplicas {
		return
	}
	next := *deployment
	next.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation,
		Replicas:           set.Status.Replicas, UpdatedReplicas: set.Status.Replicas,
		ReadyReplicas: set.Status.ReadyReplicas, AvailableReplicas: set.Status.ReadyReplicas,
		UnavailableReplicas: set.Status.Replicas - set.Status.ReadyReplicas,
	}
	c.deployments.put(&next)
}

func (c *Cluster) syncReplicaSet(k key) {
	set := c.replicaSets.get(k)
	if set == nil {
		return
	}
	count, wanted := c.tallyOf(set), valueOr(set.Spec.Replicas, 1)
	switch {
	case count.pods < wanted:
		for range wanted - count.pods {
			c.pods.put(podFrom(set, c.generateName(k.name+"-"), &set.Spec.Template))
		}
	case count.pods > wanted:
		for _, pod := range c.expendable(set)[:count.pods-wanted] {
			c.terminate(pod, nil)
		}
	case set.Status.Replicas != count.pods || set.Status.ReadyReplicas != count.ready || set.Status.ObservedGeneration != set.Generation:
		next := *set
		next.Status = appsv1.ReplicaSetStatus{
			ObservedGeneration: set.Generation, Replicas: count.pods, ReadyReplicas: count.ready, AvailableReplicas: count.ready,
		}
		c.replicaSets.put(&next)
	}
}

// expendable returns a set's live pods in the order in which it gives them up: the unready, then the cheapest, then the newest.
func (c *Cluster) expendable(set *appsv1.ReplicaSet) []*corev1.Pod {
	var unready, others []*corev1.Pod
	for _, pod := range slices.Backward(c.pods.find(ownedBy(set))) {
		switch {
		case terminating(pod) || finished(pod):
		case ready(pod):
			others = append(others, pod)
		default:
			unready = append(unready, pod)
		}
	}
	slices.SortStableFunc(others, func(a, b *corev1.Pod) int { return cmp.Compare(deletionCost(a), deletionCost(b)) })
	return append(unready, others...)
}

// deletionCost is 0 where the pod states none.
func deletionCost(pod *corev1.Pod) int {
	cost, _ := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost])
	return cost
}

// syncStatefulSet replaces a pod only once it is gone, since the new one has the same name.
func (c *Cluster) syncStatefulSet(k key) {
	set := c.statefulSets.get(k)
	if set == nil {
		return
	}
	wanted := map[string]bool{}
	for ordinal := range valueOr(set.Spec.Replicas, 1) {
		name := fmt.Sprintf("%s-%d", k.name, ordinal)
		wanted[name] = true
		if c.pods.get(key{k.namespace, name}) == nil {
			c.pods.put(podFrom(set, name, &set.Spec.Template))
		}
	}
	for _, pod := range c.pods.find(ownedBy(set)) {
		if !wanted[pod.Name] {
			c.terminate(pod, nil)
		}
	}
	count := c.tallyOf(set)
	if set.Status.Replicas != count.pods || set.Status.ReadyReplicas != count.ready || set.Status.ObservedGeneration != set.Generation {
		next := *set
		next.Status = appsv1.StatefulSetStatus{
			ObservedGeneration: set.Generation, Replicas: count.pods, ReadyReplicas: count.ready, AvailableReplicas: count.ready,
		}
		c.statefulSets.put(&next)
	}
}

// syncDaemonSet only keeps the status. Its pods are made node by node, in runDaemons.
func (c *Cluster) syncDaemonSet(k key) {
	set := c.daemonSets.get(k)
	if set == nil {
		return
	}
	count := c.tallyOf(set)
	if set.Status.CurrentNumberScheduled != count.pods || set.Status.NumberReady != count.ready {
		next := *set
		next.Status = appsv1.DaemonSetStatus{
			ObservedGeneration:     set.Generation,
			DesiredNumberScheduled: count.pods, CurrentNumberScheduled: count.pods, UpdatedNumberScheduled: count.pods,
			NumberReady: count.ready, NumberAvailable: count.ready, NumberUnavailable: count.pods - count.ready,
		}
		c.daemonSets.put(&next)
	}
}

// runDaemons gives a node the DaemonSet pods that it lacks.
func (c *Cluster) runDaemons(node *corev1.Node) {
	present := c.pods.find(onNode(node.Name))
	for _, set := range c.daemonSets.find(everything) {
		if slices.ContainsFunc(present, func(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, set) }) {
			continue
		}
		pod := podFrom(set, c.generateName(set.Name+"-"), &set.Spec.Template)
		pod.Spec.NodeName = node.Name
		pod.Spec.Tolerations = slices.Concat(pod.Spec.Tolerations, daemonTolerations)
		if barred, _ := objections(pod, node.Spec.Taints); !barred && selects(pod, node) {
			c.pods.put(pod)
		}
	}
}

var daemonTolerations = []corev1.Toleration{
	{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists},
	{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists},
	{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists},
}

func dependentOf(owner object, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())},
	}
}

func podFrom(owner object, name string, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: dependentOf(owner, name, template.Labels), Spec: template.Spec}
	pod.Annotations = template.Annotations
	pod.Status.Phase = corev1.PodPending
	return pod
}
