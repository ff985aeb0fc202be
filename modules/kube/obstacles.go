package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Obstacles are what drains would meet. Each is a sentence; a blocker's ends with its remedy.
type Obstacles struct {
	Blockers, Warnings []string
}

// Obstacles foresees the drains of the given Nodes, from one list of pods and one of budgets.
func (c *Client) Obstacles(ctx context.Context, drains map[string]Consent) (Obstacles, error) {
	return persist(ctx, c.timing.blip, func() (Obstacles, error) {
		budgets, err := c.listBudgets(ctx, metav1.NamespaceAll)
		if err != nil {
			return Obstacles{}, err
		}
		pods, err := c.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{})
		return findObstacles(pods, budgets, drains), err
	})
}

func findObstacles(pods []pod, budgets budgetIndex, drains map[string]Consent) Obstacles {
	var found Obstacles
	blocked, delayed := podsByReason{}, podsByReason{}
	for i := range pods {
		p := &pods[i]
		consent, drained := drains[p.node]
		if !drained || p.stays() || p.terminating {
			continue
		}
		for _, objection := range consent.objections(p) {
			found.Blockers = append(found.Blockers, objection.Error())
		}
		if reason, lasting := budgetObstacle(p, budgets.covering(p)); lasting {
			blocked.add(reason, p)
		} else if reason != "" {
			delayed.add(reason, p)
		}
	}
	found.Blockers = append(found.Blockers, blocked.sentences("%s can never be evicted: %s")...)
	found.Warnings = delayed.sentences("%s may have to wait: %s")
	return found
}

// budgetObstacle says how the pod's budgets hold it back, and whether they always will.
func budgetObstacle(p *pod, budgets []*budget) (reason string, lasting bool) {
	if len(budgets) == 0 || p.phase == corev1.PodPending {
		return "", false
	}
	if i := slices.IndexFunc(budgets, (*budget).temporary); i >= 0 {
		return fmt.Sprintf("Rook keeps budget %s until Ceph has recovered", budgets[i]), false
	}
	if len(budgets) > 1 {
		return overlap(budgets), true
	}
	b := budgets[0]
	if b.waives(p) || b.status.DisruptionsAllowed > 0 {
		return "", false
	}
	if why := b.never(); why != "" {
		return fmt.Sprintf("budget %s allows no disruption, since %s", b, why), true
	}
	return fmt.Sprintf("budget %s allows 0 disruptions now, with %d of %d pods healthy",
		b, b.status.CurrentHealthy, b.status.ExpectedPods), false
}

// podsByReason gives a budget one sentence, however many pods it has.
type podsByReason map[string][]string

func (r podsByReason) add(reason string, p *pod) {
	r[reason] = append(r[reason], fmt.Sprintf("pod %s on %s", p, p.node))
}

func (r podsByReason) sentences(format string) []string {
	var sentences []string
	for _, reason := range slices.Sorted(maps.Keys(r)) {
		sentences = append(sentences, fmt.Sprintf(format, abridge(r[reason], ", "), reason))
	}
	return sentences
}
