package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/modules/abridge"
)

func (d *drain) evictAll(ctx context.Context, leaving []*pod) error {
	refusals := make([]error, len(leaving))
	due := func(p *pod) bool { return !p.terminating && !d.evicted[p.uid] }
	var group sync.WaitGroup
	for i, p := range leaving {
		if !due(p) {
			continue
		}
		if refusals[i] = d.holdBack(ctx, p); refusals[i] != nil {
			continue
		}
		if refusals[i] = d.awaitTurn(ctx, p); refusals[i] == nil {
			group.Go(func() {
				defer d.client.evictions.Release(1)
				refusals[i] = d.evict(ctx, p)
			})
		}
	}
	group.Wait()

	var blocked, stopping []string
	for i, p := range leaving {
		if refusals[i] != nil {
			d.refused[p.uid] = true
			d.client.criticals.forget(p)
			blocked = append(blocked, fmt.Sprintf("pod %s cannot be evicted: %s", p, d.explain(ctx, p, refusals[i])))
			continue
		}
		if due(p) {
			d.evicted[p.uid] = true
			d.result.Evicted = append(d.result.Evicted, p.String())
		}
		if p.finished() {
			stopping = append(stopping, fmt.Sprintf("pod %s has stopped, and is not deleted yet: a finalizer or a volume may hold it", p))
		} else {
			stopping = append(stopping, fmt.Sprintf("pod %s is still stopping", p))
		}
	}
	return errors.New(abridge.Join(append(blocked, stopping...), "; "))
}

// awaitTurn takes a place among the client's evictions, which the caller releases.
func (d *drain) awaitTurn(ctx context.Context, p *pod) error {
	if d.refused[p.uid] {
		if err := laterEvictions.Wait(ctx); err != nil {
			return err
		}
	}
	return d.client.evictions.Acquire(ctx, 1)
}

func (d *drain) evict(ctx context.Context, p *pod) error {
	eviction := &policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: p.name},
		// A StatefulSet's next pod has the same name, on another Node.
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &p.uid}},
	}
	if grace := d.options.GracePeriod; grace != nil {
		// Zero would drop the pod from the API while it still runs.
		eviction.DeleteOptions.GracePeriodSeconds = new(max(1, int64(math.Ceil(grace.Seconds()))))
	}
	// Left to itself, client-go would sit out a budget's refusal ten times, ten seconds each.
	return d.client.api.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(p.namespace).
		Resource("pods").Name(p.name).SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
}

// explain names the budget behind a refusal, where there is one. A webhook or a busy server answers with the same codes.
func (d *drain) explain(ctx context.Context, p *pod, refusal error) string {
	if !apierrors.IsTooManyRequests(refusal) && !apierrors.IsInternalError(refusal) || strings.Contains(refusal.Error(), "webhook \"") {
		return refusal.Error()
	}
	budgets := d.budgetsOf(ctx, p)
	if len(budgets) > 1 {
		return overlap(budgets)
	}
	if len(budgets) == 1 && apierrors.IsTooManyRequests(refusal) &&
		(budgets[0].status.DisruptionsAllowed == 0 || apierrors.HasStatusCause(refusal, policyv1.DisruptionBudgetCause)) {
		return fmt.Sprintf("budget %s allows 0 disruptions%s", budgets[0], d.missedBy(ctx, p, budgets[0]))
	}
	return refusal.Error()
}

// missedBy names the oldest replica whose absence keeps the pod's budget exhausted, if it finds one.
func (d *drain) missedBy(ctx context.Context, p *pod, b *budget) string {
	replicas, _ := d.client.podsOf(ctx, b.selector, p.owner()) // the refusal stands without them
	for _, other := range replicas[p.owner()] {
		if other.Live && !other.Ready && other.Node != d.node {
			return ", while " + other.Describe()
		}
	}
	return ""
}

func (d *drain) budgetsOf(ctx context.Context, p *pod) (budgets []*budget) {
	if d.client.cache.peek(func(v *clusterView) bool { budgets = v.budgets.covering(p); return len(budgets) > 0 }) {
		return budgets
	}
	if len(d.budgets.covering(p)) == 0 {
		if found, err := d.client.listBudgets(ctx, p.namespace); err == nil {
			d.budgets[p.namespace] = found[p.namespace]
		}
	}
	return d.budgets.covering(p)
}
