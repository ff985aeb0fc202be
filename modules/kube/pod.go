package kube

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"orchd/modules/kube/forecast"
)

// A pod is what orchd needs of a Pod. A cluster may have 150,000.
type pod struct {
	namespace, name, node string
	address               string
	uid                   types.UID
	labels                map[string]string
	// ownerKind and ownerName are those of its controller, if it has one.
	ownerKind, ownerName string
	phase                corev1.PodPhase
	// emptyDir is the name of its first such volume.
	emptyDir string
	claims   []string
	// containers changes whenever one of its containers starts anew. It is empty if none runs.
	containers string
	// probeHost is the address at which the kubelet probes it, where the pod names one.
	probeHost string
	// resident is nil unless it is a static pod or a DaemonSet's.
	resident *Resident
	course

	mirror, terminating, ready, critical, consents, toleratesCordon bool
}

func (p *pod) String() string { return p.namespace + "/" + p.name }

// stays reports whether a drain leaves the pod alone.
func (p *pod) stays() bool { return p.mirror || p.daemon() || p.finished() }

// hasToLeave reports whether the Node is not drained while the pod is there. The kubelet marks an evicted pod as finished
// before it is deleted, and a StatefulSet replaces it only after that. One that a finalizer has kept since before
// the cordon will never go.
func (p *pod) hasToLeave(node Node) bool {
	if p.finished() && p.terminating && !p.mirror && !p.daemon() {
		return p.deleted.time().After(node.cordonedSince().Add(-time.Minute))
	}
	return !p.stays()
}

func (p *pod) daemon() bool { return p.ownerKind == "DaemonSet" }

func (p *pod) finished() bool { return p.phase == corev1.PodSucceeded || p.phase == corev1.PodFailed }

// comesBack reports whether a successor of the pod may be scheduled on the same, cordoned Node.
func (p *pod) comesBack() bool { return p.toleratesCordon && p.ownerKind != "" }

func trimPod(raw *corev1.Pod) pod {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	p := pod{
		namespace: raw.Namespace, name: raw.Name, node: raw.Spec.NodeName, address: raw.Status.PodIP, uid: raw.UID, labels: raw.Labels,
		phase: raw.Status.Phase, containers: fingerprint(raw), terminating: raw.DeletionTimestamp != nil,
		critical: isCritical(&raw.Spec), consents: raw.Annotations[forecast.EvictableAnnotation] == "true",
		toleratesCordon: tolerates(raw.Spec.Tolerations, cordon), course: courseOf(raw),
	}
	_, p.mirror = raw.Annotations[corev1.MirrorPodAnnotationKey]
	if owner := metav1.GetControllerOf(raw); owner != nil {
		p.ownerKind, p.ownerName = owner.Kind, owner.Name
	}
	p.ready = slices.ContainsFunc(raw.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, container := range raw.Spec.Containers {
		if probe := container.LivenessProbe; probe != nil && probe.HTTPGet != nil {
			p.probeHost = probe.HTTPGet.Host
		}
	}
	p.noteVolumes(raw.Spec.Volumes)
	p.resident = p.asResident(raw)
	return p
}

func (p *pod) noteVolumes(volumes []corev1.Volume) {
	for _, volume := range volumes {
		switch {
		case volume.EmptyDir != nil && p.emptyDir == "":
			p.emptyDir = volume.Name
		case volume.PersistentVolumeClaim != nil:
			p.claims = append(p.claims, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			p.claims = append(p.claims, p.name+"-"+volume.Name)
		}
	}
}

func isCritical(spec *corev1.PodSpec) bool {
	return spec.PriorityClassName == "system-node-critical" || spec.PriorityClassName == "system-cluster-critical"
}

func tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return (t.Effect == "" || t.Effect == taint.Effect) && (t.Key == "" || t.Key == taint.Key) &&
			(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
	})
}

func fingerprint(raw *corev1.Pod) string {
	var running []byte
	for _, status := range raw.Status.ContainerStatuses {
		if state := status.State.Running; state != nil {
			running = fmt.Appendln(running, raw.UID, status.ContainerID, status.RestartCount, state.StartedAt.Unix())
		}
	}
	if running == nil {
		return ""
	}
	hash := fnv.New64a()
	_, _ = hash.Write(running) // never fails
	return strconv.FormatUint(hash.Sum64(), 36)
}

func (c *Client) podsOn(ctx context.Context, node string) ([]pod, error) {
	selector := fields.OneTermEqualSelector("spec.nodeName", node).String()
	return c.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{FieldSelector: selector})
}

func (c *Client) listPods(ctx context.Context, namespace string, options metav1.ListOptions) ([]pod, error) {
	var pods []pod
	err := eachPage(ctx, c.api.CoreV1().Pods(namespace).List, options, func(page *corev1.PodList) {
		pods = slices.Grow(pods, len(page.Items))
		for i := range page.Items {
			pods = append(pods, trimPod(&page.Items[i]))
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	return pods, nil
}
