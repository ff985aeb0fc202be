package kube

import (
	"context"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A budget is a PodDisruptionBudget.
type budget struct {
	namespace, name string
	selector        labels.Selector
	spec            policyv1.PodDisruptionBudgetSpec
	status          policyv1.PodDisruptionBudgetStatus
}

func (b *budget) String() string { return b.namespace + "/" + b.name }

// temporary reports whether this is one of the budgets of zero that Rook keeps until Ceph has recovered.
func (b *budget) temporary() bool { return strings.HasPrefix(b.name, "rook-ceph-osd-") }

// never says why the budget would allow no disruption even with all its pods healthy, if that is so.
func (b *budget) never() string {
	if b.status.DisruptionsAllowed > 0 {
		return ""
	}
	condition := meta.FindStatusCondition(b.status.Conditions, policyv1.DisruptionAllowedCondition)
	if condition != nil && condition.Reason == policyv1.SyncFailedReason {
		return fmt.Sprintf("Kubernetes cannot evaluate it (%s); give it a whole number as minAvailable", condition.Message)
	}
	expected := int(b.status.ExpectedPods)
	switch most, least := b.spec.MaxUnavailable, b.spec.MinAvailable; {
	case most != nil && scaled(most, max(expected, 1)) == 0:
		return fmt.Sprintf("its maxUnavailable is %s; raise that to 1 or more", most)
	case least != nil && expected > 0 && scaled(least, expected) >= expected:
		return fmt.Sprintf("its minAvailable is %s, of %d in all; lower that, or add a replica", least, expected)
	case most == nil && least == nil:
		return "it has neither minAvailable nor maxUnavailable; set one"
	}
	return ""
}

// scaled rounds a percentage up, as the disruption controller does. The API admits no malformed one.
func scaled(value *intstr.IntOrString, total int) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, total, true)
	return count
}

// waives reports whether the eviction API lets the pod go without drawing on the budget.
func (b *budget) waives(p *pod) bool {
	if p.ready {
		return false
	}
	if policy := b.spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	return b.status.DesiredHealthy > 0 && b.status.CurrentHealthy >= b.status.DesiredHealthy
}

// A budgetIndex holds budgets by namespace, in order of their names.
type budgetIndex map[string][]*budget

func (index budgetIndex) covering(p *pod) []*budget {
	var found []*budget
	for _, b := range index[p.namespace] {
		if b.selector.Matches(labels.Set(p.labels)) {
			found = append(found, b)
		}
	}
	return found
}

func overlap(budgets []*budget) string {
	names := make([]string, len(budgets))
	for i, b := range budgets {
		names[i] = b.String()
	}
	return fmt.Sprintf("budgets %s overlap, and the eviction API refuses a pod that has more than one; narrow their selectors",
		strings.Join(names, " and "))
}

func (c *Client) listBudgets(ctx context.Context, namespace string) (budgetIndex, error) {
	index := budgetIndex{}
	list := c.api.PolicyV1().PodDisruptionBudgets(namespace).List
	err := eachPage(ctx, list, metav1.ListOptions{}, func(page *policyv1.PodDisruptionBudgetList) {
		for i := range page.Items {
			index.put(&page.Items[i])
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing disruption budgets: %w", err)
	}
	return index, nil
}
