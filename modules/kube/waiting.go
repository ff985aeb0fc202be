package kube

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// waitingTaint keeps evicted pods off the Nodes that have yet to be put back, where others have room.
var waitingTaint = corev1.Taint{Key: "orchd.io/waiting", Effect: corev1.TaintEffectPreferNoSchedule}

func isWaitingTaint(taint corev1.Taint) bool { return taint.MatchTaint(&waitingTaint) }

func (n Node) waiting() bool { return slices.ContainsFunc(n.taints, isWaitingTaint) }

func (p *nodePatch) dropWaitingTaint(node Node) {
	if node.waiting() {
		p.Spec.Taints = new(slices.DeleteFunc(slices.Clone(node.taints), isWaitingTaint))
	}
}

// marks is what a Client has put on the cluster, and Sweep takes off.
type marks struct {
	// tainting guards tainted.
	tainting sync.Mutex
	tainted  bool
	// done holds the names of the Nodes that it has uncordoned.
	done sync.Map
	// made says that there may be some.
	made atomic.Bool
}

// TaintWaiting leaves the taint on just those Nodes, less any that this Client has uncordoned. Only the first call
// since a Sweep does so; the others wait for it. A Node keeps the taint for as long as its Hold, or else it would
// attract the pods that tolerate a cordon.
func (c *Client) TaintWaiting(ctx context.Context, names func() []string) error {
	c.marks.tainting.Lock()
	defer c.marks.tainting.Unlock()
	if c.marks.tainted {
		return nil
	}
	c.marks.tainted = true
	c.marks.made.Store(true)
	nodes, err := c.allNodes(ctx)
	if err != nil {
		return err
	}
	return c.setWaiting(ctx, nodes, sets.New(names()...))
}

func (c *Client) allNodes(ctx context.Context) ([]Node, error) {
	return persist(ctx, c.timing.outage, func() ([]Node, error) { return c.listNodes(ctx, "") })
}

func (c *Client) setWaiting(ctx context.Context, nodes []Node, wanted sets.Set[string]) error {
	edit := func(node Node, patch *nodePatch) {
		if _, done := c.marks.done.Load(node.Name); done || !wanted.Has(node.Name) {
			patch.dropWaitingTaint(node)
		} else if !node.waiting() {
			patch.Spec.Taints = new(append(slices.Clone(node.taints), waitingTaint))
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelEvictions)
	for _, node := range nodes {
		group.Go(func() error {
			// The listed version usually still stands, which saves reading each Node again.
			var patch nodePatch
			patch.Metadata.ResourceVersion = node.version
			if edit(node, &patch); c.patchNode(ctx, node.Name, &patch) == nil {
				return nil
			}
			afresh := func(node Node, patch *nodePatch) error { edit(node, patch); return nil }
			if err := c.editNode(ctx, node.Name, afresh); !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// Marked reports whether this Client has tainted a Node, started a probe pod or scaled a Deployment.
func (c *Client) Marked() bool { return c.marks.made.Load() }

// Sweep removes every taint of TaintWaiting, lifted Hold, spent Note and probe pod, and ends every surge, whichever run they are from.
// The caller must hold the lock.
func (c *Client) Sweep(ctx context.Context) error {
	c.marks.tainting.Lock()
	defer c.marks.tainting.Unlock()
	c.marks.tainted = false
	var surges error
	var both sync.WaitGroup
	both.Go(func() { surges = errors.Join(c.endAllSurges(ctx), c.endAllProbes(ctx)) })
	nodes, err := c.allNodes(ctx)
	if err == nil {
		err = errors.Join(c.setWaiting(ctx, nodes, nil), c.dropLiftedHolds(ctx, nodes), c.dropSpentNotes(ctx, nodes))
	}
	both.Wait()
	return errors.Join(err, surges)
}
