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

// waitingTaint keeps evicted pods off the Nodes that have yet to be drained, where others have room.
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
	tainting sync.Once
	// made says that there may be some.
	made atomic.Bool
}

// TaintWaiting leaves the taint on just those Nodes. Only a Client's first call does so; the others wait for it.
// Cordon takes the taint off a Node, and Sweep off the rest.
func (c *Client) TaintWaiting(ctx context.Context, names func() []string) (err error) {
	c.marks.tainting.Do(func() {
		wanted := sets.New(names()...)
		if len(wanted) > 0 {
			c.marks.made.Store(true)
			err = c.setWaiting(ctx, wanted)
		}
	})
	return err
}

func (c *Client) setWaiting(ctx context.Context, wanted sets.Set[string]) error {
	nodes, err := persist(ctx, c.timing.outage, func() ([]Node, error) { return c.listNodes(ctx, "") })
	if err != nil {
		return err
	}
	edit := func(node Node, patch *nodePatch) error {
		// A Node that is held has had its turn, or is having it.
		if !wanted.Has(node.Name) || node.Hold != nil {
			patch.dropWaitingTaint(node)
		} else if !node.waiting() {
			patch.Spec.Taints = new(append(slices.Clone(node.taints), waitingTaint))
		}
		return nil
	}
	var group errgroup.Group
	group.SetLimit(parallelEvictions)
	for _, node := range nodes {
		group.Go(func() error {
			// The listed version usually still stands, which saves reading each Node again.
			var patch nodePatch
			patch.Metadata.ResourceVersion = node.version
			if edit(node, &patch) == nil && c.patchNode(ctx, node.Name, &patch) == nil {
				return nil
			}
			if err := c.editNode(ctx, node.Name, edit); !errors.Is(err, ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// Marked reports whether this Client has tainted a Node or scaled a Deployment.
func (c *Client) Marked() bool { return c.marks.made.Load() }

// Sweep removes every taint of TaintWaiting and ends every surge, whichever run they are from.
// The caller must hold the lock.
func (c *Client) Sweep(ctx context.Context) error {
	var surges error
	var both sync.WaitGroup
	both.Go(func() { surges = c.endAllSurges(ctx) })
	taints := c.setWaiting(ctx, nil)
	both.Wait()
	return errors.Join(taints, surges)
}
