package kube

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// mostCommons bounds each table, since Jobs come and go without end.
const mostCommons = 50_000

// commons holds one copy of what many pods have alike. Separate copies would be the largest
// part of each pod, and most of the garbage collector's work.
type commons struct {
	words map[string]string
	// labels holds those of each controller's latest pod.
	labels map[types.UID]map[string]string
}

func newCommons() commons { return commons{map[string]string{}, map[types.UID]map[string]string{}} }

// share replaces the pod's own copies with the common ones.
func (c commons) share(raw *corev1.Pod) {
	raw.Namespace, raw.Spec.NodeName = c.word(raw.Namespace), c.word(raw.Spec.NodeName)
	raw.Status.Phase = corev1.PodPhase(c.word(string(raw.Status.Phase)))
	controller := metav1.GetControllerOfNoCopy(raw)
	if controller == nil {
		return
	}
	controller.Kind, controller.Name = c.word(controller.Kind), c.word(controller.Name)
	if known := c.labels[controller.UID]; maps.Equal(known, raw.Labels) {
		raw.Labels = known
	} else if len(c.labels) >= mostCommons {
		clear(c.labels)
	}
	c.labels[controller.UID] = raw.Labels
}

func (c commons) word(text string) string {
	if known, found := c.words[text]; found {
		return known
	}
	if len(c.words) >= mostCommons {
		clear(c.words)
	}
	c.words[text] = text
	return text
}
