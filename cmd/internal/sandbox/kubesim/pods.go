package kubesim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that tell the simulated kubelet how a pod behaves.
const (
	// stopsIn is a duration that replaces Options.PodStop.
	stopsIn = "sandbox.orchd.io/stops-in"
	// startsIn is a duration that replaces Options.PodStart.
	startsIn = "sandbox.orchd.io/starts-in"
	// neverReady marks a pod that runs and fails its readiness probe.
	neverReady = "sandbox.orchd.io/never-ready"
)

const nodeCritical = "system-node-critical"

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func ownerKind(pod *corev1.Pod) string {
	return valueOr(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{}).Kind
}

// boundToNode reports whether a pod is a DaemonSet's or a mirror pod, which no drain moves.
func boundToNode(pod *corev1.Pod) bool {
	return ownerKind(pod) == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// terminate deletes a pod as the API does: one that runs stays until its kubelet has stopped it.
func (c *Cluster) terminate(pod *corev1.Pod, gracePeriod *int64) {
	seconds := valueOr(gracePeriod, valueOr(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	if seconds < 0 {
		seconds = 1
	}
	grace := time.Duration(seconds) * time.Second
	if needs, slow := slowness(pod); slow && grace < needs && ready(pod) {
		c.record.violate("pod %s was given %s to stop, and needs %s", keyOf(pod), grace, needs)
	}
	switch {
	case seconds == 0 || finished(pod) || c.machines[pod.Spec.NodeName] == nil:
		c.pods.remove(keyOf(pod))
	case !terminating(pod):
		next := *pod
		next.DeletionTimestamp, next.DeletionGracePeriodSeconds = new(metav1.NewTime(now().Add(grace))), &seconds
		c.pods.put(&next)
	}
}

func slowness(pod *corev1.Pod) (needs time.Duration, slow bool) {
	text, slow := pod.Annotations[stopsIn]
	if !slow {
		return 0, false
	}
	needs, err := time.ParseDuration(text)
	return needs, err == nil
}

// kubelet does something to a pod after a delay, unless the pod or its kubelet has gone by then.
func (c *Cluster) kubelet(pod *corev1.Pod, delay time.Duration, act func(*machine, *corev1.Pod)) {
	m := c.machines[pod.Spec.NodeName]
	if m == nil || !m.running {
		return
	}
	k, uid := keyOf(pod), pod.UID
	c.unlessPowerChanges(m, delay, func() {
		if current := c.pods.get(k); current != nil && current.UID == uid {
			act(m, current)
		}
	})
}

func (c *Cluster) startPod(pod *corev1.Pod) {
	delay, err := time.ParseDuration(pod.Annotations[startsIn])
	if err != nil {
		delay = c.opts.PodStart
	}
	var age time.Duration
	if c.planting {
		age, delay = delay, 0
	}
	c.kubelet(pod, delay, func(m *machine, pod *corev1.Pod) {
		if terminating(pod) || finished(pod) || m.has(noNetworkPlugin) && !boundToNode(pod) {
			return
		}
		broken := metav1.HasAnnotation(pod.ObjectMeta, neverReady) || m.has(staticPodCrashes) && pod.Labels["component"] == extraStaticPod ||
			m.daemonsBroken && ownerKind(pod) == "DaemonSet" && pod.Spec.PriorityClassName == nodeCritical
		// A planted pod is ready at once, but shows the time that it would have taken.
		started := *pod
		started.CreationTimestamp.Time = pod.CreationTimestamp.Add(-age.Truncate(time.Second))
		c.setRunning(&started, !broken)
	})
}

func (c *Cluster) stopPod(pod *corev1.Pod) {
	delay, slow := slowness(pod)
	if !slow {
		delay = c.opts.PodStop
	}
	grace := time.Duration(valueOr(pod.DeletionGracePeriodSeconds, 0)) * time.Second
	c.kubelet(pod, min(delay, grace), func(_ *machine, pod *corev1.Pod) { c.pods.remove(keyOf(pod)) })
}

func (c *Cluster) setRunning(pod *corev1.Pod, isReady bool) {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now()}
	if !isReady {
		condition.Status, condition.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	next := *pod
	next.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{condition}, PodIP: c.podAddress(pod)}
	c.pods.put(&next)
}

func (c *Cluster) markPodsUnready(node string) {
	for _, pod := range c.pods.find(onNode(node)) {
		if ready(pod) {
			c.setRunning(pod, false)
		}
	}
}
