package forecast

import (
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// yieldsAnnotation, set to "true" on a budget, says that an operator clears the way once the Node is cordoned.
const yieldsAnnotation = "orchd.io/yields-to-cordon"

type budget struct {
	name
	selector labels.Selector
	anchor   anchor
	spec     policyv1.PodDisruptionBudgetSpec
	status   policyv1.PodDisruptionBudgetStatus
	// unseen says that the status is of an older spec, for which the eviction API refuses.
	unseen   bool
	byCordon bool
	// awaited says that a Node has been kept waiting for it.
	awaited bool
}

// allowed is how many disruptions the budget allows now.
func (b *budget) allowed() int {
	if b.unseen {
		return 0
	}
	return int(b.status.DisruptionsAllowed)
}

// most is how many it would allow with all its pods healthy.
func (b *budget) most() int {
	expected, most := int(b.status.ExpectedPods), 0
	switch {
	case b.spec.MaxUnavailable != nil:
		most = scaled(b.spec.MaxUnavailable, max(expected, 1))
	case b.spec.MinAvailable != nil && expected == 0:
		most = 1 // the controller has yet to count
	case b.spec.MinAvailable != nil:
		most = expected - scaled(b.spec.MinAvailable, expected)
	}
	return max(most, b.allowed())
}

// never says why the budget will not let the pod go however long one waits, if that is so.
func (b *budget) never(p *pod) string {
	if b.allowed() > 0 || b.temporary() {
		return ""
	}
	const wholeNumber = "give it a whole number as minAvailable"
	condition := meta.FindStatusCondition(b.status.Conditions, policyv1.DisruptionAllowedCondition)
	switch most, least := b.spec.MaxUnavailable, b.spec.MinAvailable; {
	case condition != nil && condition.Reason == policyv1.SyncFailedReason:
		return fmt.Sprintf("Kubernetes cannot evaluate it (%s); %s", condition.Message, wholeNumber)
	case most == nil && least == nil:
		return "it has neither minAvailable nor maxUnavailable; set one"
	case b.most() == 0 && most != nil:
		return fmt.Sprintf("its maxUnavailable is %s; raise that to 1 or more", most)
	case b.most() == 0:
		return fmt.Sprintf("its minAvailable is %s, of %d in all; lower that, or add a replica", least, b.status.ExpectedPods)
	case p.owner.kind == "" && b.status.ExpectedPods == 0 && !b.unseen && (most != nil || least.Type == intstr.String):
		return "it cannot count pods that have no controller; " + wholeNumber
	}
	return ""
}

// WaivesUnready reports whether the eviction API lets a pod that is not ready go without drawing on the budget.
func WaivesUnready(spec *policyv1.PodDisruptionBudgetSpec, status *policyv1.PodDisruptionBudgetStatus) bool {
	if policy := spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	return status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy
}

func (c Cluster) exhaustion(b *budget) string {
	if b.temporary() {
		return b.whyTemporary()
	}
	text := fmt.Sprintf("budget %s allows 0 disruptions now, with %d of %d pods healthy", b.name, b.status.CurrentHealthy, b.status.ExpectedPods)
	var pending *pod
	for p := range c.Pods.unschedulable {
		if p.Namespace == b.Namespace && b.selector.Matches(labels.Set(p.labels)) && (pending == nil || byName(p, pending) < 0) {
			pending = p
		}
	}
	if pending != nil {
		text += fmt.Sprintf(", while pod %s is Pending (%s)", pending.name, c.Pods.unschedulable[pending])
	}
	return text
}

// scaled rounds a percentage up, as the disruption controller does. The API admits no malformed one.
func scaled(value *intstr.IntOrString, total int) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, total, true)
	return count
}
