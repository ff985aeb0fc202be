package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// maxRounds is how often a controller may refill the Node before the drain gives up.
const maxRounds = 3

// DrainOptions say how to drain.
type DrainOptions struct {
	Consent
	// GracePeriod, if set, overrides the pods' own.
	GracePeriod *time.Duration
	// Once comes from Load. Of the pods that tolerate the cordon, only these are evicted.
	Once []string
	// Staggered says that the last ready replica of a critical workload without a budget waits for the successors of the others.
	Staggered bool
	Waiting   func(string)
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
	// cordoned is since when the Node is.
	cordoned time.Time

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
	d.cordoned = view.cordonedSince()
	leaving, staying := d.sort(view)
	if len(leaving) == 0 {
		return d.checkDetached(ctx, view.attached, staying)
	}
	if err := d.vet(leaving); err != nil {
		return Hopeless(err)
	}
	return d.evictAll(ctx, leaving)
}

// futile reports whether the drain could only go on waiting: for pods to stop or finish, or for their budgets.
func (d *drain) futile(v *clusterView) (waits bool) {
	node := v.nodes[d.node]
	if node == nil || !node.Cordoned {
		return false
	}
	for p := range v.pods.on(d.node) {
		if !p.hasToLeave(*node) || d.cameBack(p) {
			continue
		}
		exhausted := func(b *budget) bool { return b.status.DisruptionsAllowed == 0 && !b.waives(p) }
		if !p.terminating && !p.mustFinish && !d.evicted[p.uid] && (!d.refused[p.uid] || !slices.ContainsFunc(v.budgets.covering(p), exhausted)) {
			return false
		}
		waits = true
	}
	return waits
}

func (d *drain) cameBack(p *pod) bool {
	return p.comesBack() && !slices.Contains(d.options.Once, string(p.uid))
}

func (d *drain) sort(view nodeView) (leaving, staying []*pod) {
	d.result.Warnings = nil
	for i := range view.pods {
		switch p := &view.pods[i]; {
		case !p.hasToLeave(view.Node):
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
