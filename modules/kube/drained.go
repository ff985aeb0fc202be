package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"orchd/modules/abridge"
	"orchd/modules/kube/forecast"
)

// ErrNotCordoned says that pods could still be scheduled on a Node that should be empty.
var ErrNotCordoned = errors.New("not cordoned")

// Consent says which pods may be evicted although something is lost with them.
type Consent forecast.Consent

// objections says why the pod may not be evicted, each with its remedy.
func (c Consent) objections(p *pod) []error {
	if p.consents || p.terminating || p.mustFinish {
		return nil
	}
	var objections []error
	for _, loss := range forecast.Consent(c).Losses(p.ownerKind != "", p.emptyDir) {
		objections = append(objections, fmt.Errorf("pod %s on %s %s", p, p.node, loss))
	}
	return objections
}

// A Load is what a drain would find on a Node.
type Load struct {
	// Drained says that a drain has nothing to do.
	Drained bool
	Pods    int
	// Once holds the UIDs of the pods whose successors may come straight back.
	Once []string
}

// Load looks at a Node before its drain. It fails if a pod there lacks consent.
func (c *Client) Load(ctx context.Context, node Node, consent Consent) (Load, error) {
	pods, err := persist(ctx, c.timing.outage, func() ([]pod, error) { return c.podsOn(ctx, node.Name) })
	if err != nil {
		return Load{}, err
	}
	var load Load
	var objections []error
	for i := range pods {
		p := &pods[i]
		if !p.hasToLeave(node) {
			continue
		}
		load.Pods++
		objections = append(objections, consent.objections(p)...)
		if p.comesBack() {
			load.Once = append(load.Once, string(p.uid))
		}
	}
	load.Drained = node.Cordoned && load.Pods == 0 && len(node.attached) == 0
	return load, errors.Join(objections...)
}

// CheckDrained fails unless the Node is still cordoned and has no pod that a drain would evict or wait for.
// A controller's pod that tolerates the cordon cannot be kept away, and is only a warning.
func (c *Client) CheckDrained(ctx context.Context, node string) (warnings []string, err error) {
	ctx = urgent(ctx)
	for began := time.Now(); ; {
		view, err := persist(ctx, c.timing.outage, func() (nodeView, error) { return c.view(ctx, node) })
		if err != nil {
			return nil, err
		}
		if !view.Cordoned {
			return nil, fmt.Errorf("%s is %w, so pods may land on it at any moment", node, ErrNotCordoned)
		}
		left, warnings := view.undrained()
		if len(left) == 0 {
			return warnings, nil
		}
		// The pod of an old Job may be deleted at any time, and is gone a moment later.
		runs := slices.ContainsFunc(left, func(p *pod) bool { return !p.finished() })
		if runs || time.Since(began) > c.timing.blip || !pause(ctx, shortestPause) {
			var names []string
			for _, p := range left {
				names = append(names, p.String())
			}
			return warnings, fmt.Errorf("%s is not drained: it runs %s", node, abridge.Join(names, ", "))
		}
	}
}

func (v nodeView) undrained() (left []*pod, warnings []string) {
	for i := range v.pods {
		p := &v.pods[i]
		switch evicted := p.terminating && p.created.time().Before(v.cordonedSince()); {
		case !p.hasToLeave(v.Node):
		case p.comesBack() && !evicted:
			warnings = append(warnings, cameBack(p))
		default:
			left = append(left, p)
		}
	}
	return left, warnings
}

// cordonedSince is the present time where orchd has no record of that.
func (n Node) cordonedSince() time.Time {
	if n.Hold == nil || n.Hold.Since.IsZero() {
		return time.Now()
	}
	return n.Hold.Since
}

// RecordDrained notes in the Node's Hold, if there is one, that its last drain has finished.
func (c *Client) RecordDrained(ctx context.Context, name string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if node.Hold == nil {
			return nil
		}
		hold := *node.Hold
		hold.Drained = true
		return patch.setHold(hold)
	})
}

func cameBack(p *pod) string {
	return fmt.Sprintf("pod %s tolerates the cordon, and stays on %s", p, p.node)
}

// A nodeView is a Node with its pods.
type nodeView struct {
	Node
	pods []pod
}

func (c *Client) view(ctx context.Context, name string) (nodeView, error) {
	node, err := c.getNode(ctx, name)
	if err != nil {
		return nodeView{}, err
	}
	pods, err := c.podsOn(ctx, name)
	return nodeView{node, pods}, err
}
