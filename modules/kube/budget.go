package kube

import (
	"context"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"orchd/modules/kube/forecast"
)

// A budget is a PodDisruptionBudget.
type budget struct {
	namespace, name string
	selector        labels.Selector
	spec            policyv1.PodDisruptionBudgetSpec
	status          policyv1.PodDisruptionBudgetStatus
}

func (b *budget) String() string { return b.namespace + "/" + b.name }

// waives reports whether the eviction API lets the pod go without drawing on the budget.
func (b *budget) waives(p *pod) bool { return !p.ready && forecast.WaivesUnready(&b.spec, &b.status) }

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
