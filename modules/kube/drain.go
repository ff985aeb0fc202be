package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"orchd/modules/abridge"
)

// maxRounds is how often a controller may refill the Node before the drain gives up.
const maxRounds = 3

// DrainOptions say how to drain.
type DrainOptions struct {
	Consent
	// GracePeriod, if set, overrides the pods' own.
	GracePeriod *time.Duration
	// Once comes from Load. Of the pods that tolerate the cordon, only these are evicted.
	Once    []string
	Waiting func(string)
}

// A DrainResult says what a drain did, even one that failed.
type DrainResult struct {
	Evicted, Warnings []string
}

// Drain evicts the pods of a cordoned Node, and waits until they are gone and their volumes detached,
// or ctx ends. It never deletes a pod, so disruption budgets always hold.
func (c *Client) Drain(ctx context.Context, node string, options DrainOptions) (DrainResult, error) {
	d := &drain{
		client: c, node: node, options: options, seen: map[types.UID]bool{}, evicted: map[types.UID]bool{},
		refused: map[types.UID]bool{}, rounds: map[string]int{}, budgets: budgetIndex{}, volumes: map[string]claimedVolume{},
	}
	err := c.pollNode(ctx, node, options.Waiting, d.advance, d.futile)
	return d.result, err
}

type drain struct {
	client  *Client
	node    string
	options DrainOptions
	result  DrainResult

	seen, evicted, refused map[types.UID]bool
	// rounds counts, for each controller, the looks that found a new pod of it.
	rounds  map[string]int
	budgets budgetIndex
	volumes map[string]claimedVolume
}

// advance takes one look, evicts what it can, and returns what is still to wait for.
func (d *drain) advance(ctx context.Context) error {
	view, err := d.client.view(ctx, d.node)
	if err != nil {
		return err
	}
	if !view.Cordoned {
		return Hopeless(fmt.Errorf("%s is %w, so evicted pods could land on it again: "+
			"a drain needs kube.cordon before it, and the cordon must stay", d.node, ErrNotCordoned))
	}
	leaving, staying := d.sort(view.pods)
	if len(leaving) == 0 {
		return d.checkDetached(ctx, view.attached, staying)
	}
	if err := d.vet(leaving); err != nil {
		return Hopeless(err)
	}
	return d.evictAll(ctx, leaving)
}

// futile reports whether the drain could only go on waiting: for pods to stop, or for their budgets.
func (d *drain) futile(v *clusterView) (waits bool) {
	if node := v.nodes[d.node]; node == nil || !node.Cordoned {
		return false
	}
	for p := range v.pods.on(d.node) {
		if p.stays() || d.cameBack(p) {
			continue
		}
		exhausted := func(b *budget) bool { return b.status.DisruptionsAllowed == 0 && !b.waives(p) }
		if !p.terminating && !d.evicted[p.uid] && (!d.refused[p.uid] || !slices.ContainsFunc(v.budgets.covering(p), exhausted)) {
			return false
		}
		waits = true
	}
	return waits
}

func (d *drain) cameBack(p *pod) bool {
	return p.comesBack() && !slices.Contains(d.options.Once, string(p.uid))
}

func (d *drain) sort(pods []pod) (leaving, staying []*pod) {
	d.result.Warnings = nil
	for i := range pods {
		switch p := &pods[i]; {
		case p.stays():
			staying = append(staying, p)
		case d.cameBack(p):
			staying = append(staying, p)
			d.result.Warnings = append(d.result.Warnings, cameBack(p))
		default:
			leaving = append(leaving, p)
		}
	}
	return leaving, staying
}

// vet objects to pods that lack consent, and to a controller that bypasses the scheduler.
func (d *drain) vet(leaving []*pod) error {
	var objections []error
	refilled := map[string]bool{}
	for _, p := range leaving {
		if d.seen[p.uid] {
			continue
		}
		d.seen[p.uid] = true
		objections = append(objections, d.options.objections(p)...)
		owner := fmt.Sprintf("%s %s/%s", p.ownerKind, p.namespace, p.ownerName)
		if p.ownerKind == "" || refilled[owner] {
			continue
		}
		refilled[owner] = true
		if d.rounds[owner]++; d.rounds[owner] > maxRounds {
			objections = append(objections, fmt.Errorf("%s keeps putting pods on %s despite the cordon: "+
				"take nodeName out of its template, or scale it down", owner, d.node))
		}
	}
	return errors.Join(objections...)
}

func (d *drain) evictAll(ctx context.Context, leaving []*pod) error {
	refusals := make([]error, len(leaving))
	due := func(p *pod) bool { return !p.terminating && !d.evicted[p.uid] }
	var group sync.WaitGroup
	for i, p := range leaving {
		if !due(p) {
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
			blocked = append(blocked, fmt.Sprintf("pod %s cannot be evicted: %s", p, d.explain(ctx, p, refusals[i])))
			continue
		}
		if due(p) {
			d.evicted[p.uid] = true
			d.result.Evicted = append(d.result.Evicted, p.String())
		}
		stopping = append(stopping, fmt.Sprintf("pod %s is still stopping", p))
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

// explain names the budget behind a refusal, where there is one.
func (d *drain) explain(ctx context.Context, p *pod, refusal error) string {
	if !apierrors.IsTooManyRequests(refusal) && !apierrors.IsInternalError(refusal) {
		return refusal.Error()
	}
	switch budgets := d.budgetsOf(ctx, p); {
	case len(budgets) > 1:
		return overlap(budgets)
	case len(budgets) == 1 && apierrors.IsTooManyRequests(refusal):
		return fmt.Sprintf("budget %s allows 0 disruptions", budgets[0])
	}
	return refusal.Error()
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
