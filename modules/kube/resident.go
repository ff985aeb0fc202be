package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	// StaticPodKey begins the Key of a static pod.
	StaticPodKey = "static pod "
	// seenAnnotation is when the kubelet read a static pod's manifest.
	seenAnnotation = "kubernetes.io/config.seen"
)

// A Resident is a pod that stays through a drain: a static pod, or a DaemonSet's. Its times are by the Node's clock.
type Resident struct {
	// Key is the same for a pod and its successors on the Node.
	Key, Namespace, Name, Revision string
	Ready                          bool
	// Since is when it last became ready or unready, and Seen when the kubelet read a static pod's manifest.
	Since, Seen time.Time
	// Trouble is why a container is not running, in the kubelet's words.
	Trouble  string
	Restarts int
	// Running holds the containers that are said to run, unless the pod has a runtime class that may hide them.
	Running []Container
}

// A Container is one that runs.
type Container struct {
	ID      string
	Started time.Time
	// LastLife is how long its predecessor ran, if that one Crashed.
	LastLife time.Duration
	Crashed  bool
}

// asResident returns nil for any other pod.
func (p *pod) asResident(raw *corev1.Pod) *Resident {
	if !p.mirror && !p.daemon() {
		return nil
	}
	r := &Resident{
		Key: daemonKey(p.namespace, p.ownerName), Namespace: p.namespace, Name: p.name,
		Revision: raw.Labels[appsv1.ControllerRevisionHashLabelKey], Ready: p.ready && !p.terminating,
		Since: raw.CreationTimestamp.Time, Trouble: podTrouble(raw),
	}
	if p.mirror {
		r.Key = StaticPodKey + p.String()
		r.Ready = r.Ready || raw.Status.Phase == corev1.PodSucceeded
		r.Seen, _ = time.Parse(time.RFC3339Nano, raw.Annotations[seenAnnotation]) // zero if it does not say
	}
	for _, condition := range raw.Status.Conditions {
		if condition.Type == corev1.PodReady {
			r.Since = condition.LastTransitionTime.Time
		}
	}
	for _, status := range raw.Status.InitContainerStatuses {
		r.Restarts += int(status.RestartCount)
	}
	for _, status := range raw.Status.ContainerStatuses {
		r.Restarts += int(status.RestartCount)
		if status.State.Running != nil && raw.Spec.RuntimeClassName == nil {
			r.Running = append(r.Running, runningContainer(status))
		}
	}
	return r
}

func daemonKey(namespace, name string) string { return "DaemonSet " + namespace + "/" + name }

func runningContainer(status corev1.ContainerStatus) Container {
	_, id, _ := strings.Cut(status.ContainerID, "://")
	container := Container{ID: id, Started: status.State.Running.StartedAt.Time}
	// A reboot ends a container for a reason that is Unknown.
	if last := status.LastTerminationState.Terminated; last != nil && last.Reason != "Unknown" && !last.StartedAt.IsZero() {
		container.Crashed, container.LastLife = true, last.FinishedAt.Sub(last.StartedAt.Time)
	}
	return container
}

func podTrouble(raw *corev1.Pod) string {
	if raw.Status.Reason != "" {
		return strings.TrimSuffix(raw.Status.Reason+": "+raw.Status.Message, ": ")
	}
	var trouble string
	for _, statuses := range [][]corev1.ContainerStatus{raw.Status.InitContainerStatuses, raw.Status.ContainerStatuses} {
		for _, status := range statuses {
			if waiting := status.State.Waiting; waiting != nil {
				trouble = cmp.Or(trouble, strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
			} else if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
				trouble = cmp.Or(trouble, strings.TrimSuffix(ended.Reason+": "+ended.Message, ": "))
			}
		}
	}
	return trouble
}

// UnreadyResidents returns them for the named Nodes. Beyond a few Nodes it asks the cache, and so needs ToWatch.
func (c *Client) UnreadyResidents(ctx context.Context, names []string) (map[string][]*Resident, error) {
	unready := map[string][]*Resident{}
	note := func(p *pod) {
		if p.resident != nil && !p.resident.Ready && !p.terminating {
			unready[p.node] = append(unready[p.node], p.resident)
		}
	}
	if len(names) > fewNodes {
		return unready, c.cached(ctx, func(v *clusterView) {
			for _, name := range names {
				for p := range v.pods.on(name) {
					note(p)
				}
			}
		})
	}
	views, err := c.viewEach(ctx, names)
	for _, view := range views {
		for i := range view.pods {
			note(&view.pods[i])
		}
	}
	return unready, err
}
