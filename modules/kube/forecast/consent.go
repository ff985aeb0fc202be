package forecast

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EvictableAnnotation set to "true" lets a pod be evicted despite an emptyDir or no controller.
const EvictableAnnotation = "orchd.io/evictable"

// Consent says which pods may be evicted although something is lost with them.
type Consent struct {
	EmptyDir, Unmanaged bool
}

// Losses says what would be lost with a pod against this consent. Each ends a sentence about the pod with the remedy.
func (c Consent) Losses(managed bool, emptyDir string) (losses []string) {
	const remedy = "%s: allow that with %s=true, or annotate the pod " + EvictableAnnotation + "=true"
	if !managed && !c.Unmanaged {
		losses = append(losses, fmt.Sprintf(remedy, "has no controller, so nothing would bring it back", "delete_unmanaged"))
	}
	if emptyDir != "" && !c.EmptyDir {
		losses = append(losses, fmt.Sprintf(remedy, fmt.Sprintf("would lose the data in its emptyDir %q", emptyDir), "delete_emptydir"))
	}
	return losses
}

func (c Consent) lossesOf(p *pod) []string {
	if p.consents || p.mustFinish {
		return nil
	}
	return c.Losses(p.owner.kind != "", p.emptyDir)
}

// asksToStay reports whether the pod has an annotation with which autoscalers are told not to evict it.
func asksToStay(raw *corev1.Pod) bool {
	return raw.Annotations[EvictableAnnotation] != "true" &&
		(raw.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false" || raw.Annotations["karpenter.sh/do-not-disrupt"] == "true")
}

// RunsToAnEnd reports whether the pod does one piece of work, as a Job's does, and is not meant to run for good.
func RunsToAnEnd(raw *corev1.Pod) bool {
	controller := metav1.GetControllerOfNoCopy(raw)
	return controller != nil && controller.Kind == "Job" ||
		raw.Spec.RestartPolicy == corev1.RestartPolicyNever || raw.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}

// MustFinish reports whether a drain waits for the pod to end, instead of evicting it.
func MustFinish(raw *corev1.Pod) bool {
	return raw.Status.Phase == corev1.PodRunning && asksToStay(raw) && RunsToAnEnd(raw) && !isVirtualMachine(raw.Labels)
}

// MustFinishText ends a sentence about such a pod.
const MustFinishText = "is annotated as not safe to evict, and has yet to finish; annotate it " + EvictableAnnotation + "=true to evict it all the same"
