//go:build e2e

package lab

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A sight is one look at the Nodes and the pods.
type sight struct {
	at    time.Time
	nodes []corev1.Node
	pods  []corev1.Pod
}

// undrained says why a host must not go down, or nothing if it may.
func (s sight) undrained(host string) string {
	i := slices.IndexFunc(s.nodes, func(node corev1.Node) bool { return node.Name == host })
	if i < 0 {
		return ""
	}
	if !s.nodes[i].Spec.Unschedulable {
		return "it was not cordoned"
	}
	for _, pod := range s.pods {
		owner := metav1.GetControllerOf(&pod)
		switch {
		case pod.Spec.NodeName != host || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node"):
		// A StatefulSet makes no successor while the pod is there, even if it has stopped.
		case pod.DeletionTimestamp != nil:
			return fmt.Sprintf("the evicted pod %s was still bound to it", pod.Name)
		case pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed:
			return fmt.Sprintf("it ran pod %s", pod.Name)
		}
	}
	return ""
}

func (s sight) inService() (names []string) {
	for _, node := range s.nodes {
		if !node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}
