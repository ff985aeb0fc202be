package kubesim

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// podTerm returns a term that every pod under the budget has.
func podTerm(budget *policyv1.PodDisruptionBudget) term {
	if selector := budget.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
		return withLabel(name, selector.MatchLabels[name])
	}
	return inNamespace(budget.Namespace)
}

// coverage returns the test for whether a pod is under the budget.
func coverage(budget *policyv1.PodDisruptionBudget) func(*corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return func(pod *corev1.Pod) bool {
		return err == nil && pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels))
	}
}

func (c *Cluster) budgetsOf(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	found := c.budgets.find(selecting(inNamespace(pod.Namespace)))
	for name, value := range pod.Labels {
		found = append(found, c.budgets.find(selecting(withLabel(name, value)))...)
	}
	return slices.DeleteFunc(found, func(budget *policyv1.PodDisruptionBudget) bool { return !coverage(budget)(pod) })
}

func (c *Cluster) wakeBudgets(pod *corev1.Pod) {
	for _, budget := range c.budgetsOf(pod) {
		c.work.budgets.add(keyOf(budget))
	}
}

func (c *Cluster) syncBudget(k key) {
	budget := c.budgets.get(k)
	if budget == nil {
		return
	}
	covers := coverage(budget)
	var pods []*corev1.Pod
	// This runs for every change of a pod, so it does without the sorting of find.
	for k := range c.pods.index[podTerm(budget)] {
		if pod := c.pods.get(k); covers(pod) {
			pods = append(pods, pod)
		}
	}
	// The API believes a pod's status. The report knows better when the pod's machine is off.
	var healthy, serving int32
	for _, pod := range pods {
		if ready(pod) && !terminating(pod) {
			healthy++
			if m := c.machines[pod.Spec.NodeName]; m != nil && m.running {
				serving++
			}
		}
	}
	expected, desired := c.needs(budget, pods)
	c.record.noteServing(k, serving, desired)

	next := *budget
	next.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, ExpectedPods: expected, DesiredHealthy: desired, CurrentHealthy: healthy,
	}
	if expected > 0 {
		next.Status.DisruptionsAllowed = max(0, healthy-desired)
	}
	if was := budget.Status; was.ObservedGeneration != budget.Generation ||
		was.ExpectedPods != expected || was.DesiredHealthy != desired || was.CurrentHealthy != healthy {
		c.budgets.put(&next)
	}
}

// needs returns how many pods the budget expects, and how many of them must be healthy.
func (c *Cluster) needs(budget *policyv1.PodDisruptionBudget, pods []*corev1.Pod) (expected, desired int32) {
	switch spec := budget.Spec; {
	case spec.MaxUnavailable != nil:
		expected = c.scaleOf(pods)
		return expected, max(0, expected-share(spec.MaxUnavailable, expected))
	case spec.MinAvailable == nil:
		return 0, 0
	case spec.MinAvailable.Type == intstr.Int:
		return int32(len(pods)), spec.MinAvailable.IntVal
	default:
		expected = c.scaleOf(pods)
		return expected, share(spec.MinAvailable, expected)
	}
}

// share rounds a percentage up. A malformed one counts as nothing.
func share(amount *intstr.IntOrString, total int32) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(amount, int(total), true)
	return int32(n)
}

// scaleOf adds up the replicas that the pods' controllers want.
func (c *Cluster) scaleOf(pods []*corev1.Pod) (total int32) {
	counted := map[string]bool{}
	for _, pod := range pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || counted[string(owner.UID)] {
			continue
		}
		counted[string(owner.UID)] = true
		k := key{pod.Namespace, owner.Name}
		if set := c.replicaSets.get(k); set != nil && set.UID == owner.UID {
			total += valueOr(set.Spec.Replicas, 1)
		}
		if set := c.statefulSets.get(k); set != nil && set.UID == owner.UID {
			total += valueOr(set.Spec.Replicas, 1)
		}
	}
	return total
}
