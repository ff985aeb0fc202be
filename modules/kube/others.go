package kube

import (
	"context"
	"encoding/json"
	"time"
)

// This file reads the signs of other programs that take Nodes away or reboot them.

// removalTaints are put on a Node that an autoscaler has begun to remove, and no longer merely considers.
var removalTaints = map[string]string{
	"ToBeDeletedByClusterAutoscaler": "the cluster autoscaler",
	"karpenter.sh/disrupted":         "Karpenter",
	"karpenter.sh/disruption":        "Karpenter",
}

// Gone says why the Node, which is nil if there is none, no longer counts as the one that was created then. It is empty if it does.
func (n *Node) Gone(created time.Time) string {
	switch {
	case n == nil:
		return "its Node has been deleted"
	case !created.IsZero() && !n.Created.Equal(created):
		return "its Node has been deleted and has registered again, so it takes a new run"
	case n.deleting:
		return "its Node is being deleted"
	}
	for _, taint := range n.taints {
		if remover := removalTaints[taint.Key]; remover != "" {
			return remover + " is removing its Node"
		}
	}
	return ""
}

// Glance hands use the cached Nodes, which trail the API a little. It must be quick, and change nothing.
func (c *Client) Glance(ctx context.Context, use func(nodes map[string]*Node)) error {
	_, err := persist(ctx, c.timing.blip, func() (struct{}, error) {
		return struct{}{}, c.cached(ctx, func(view *clusterView) { use(view.nodes) })
	})
	return err
}

// CordonLifted reports whether somebody has uncordoned the Node while the run holds it.
func (c *Client) CordonLifted(ctx context.Context, name, run string) (bool, error) {
	node, err := persist(ctx, c.timing.blip, func() (Node, error) { return c.getNode(ctx, name) })
	return node.HoldLifted() && node.Hold.Run == run, err
}

// KuredLockAnnotation is where kured, on its own DaemonSet, says which Nodes it is rebooting.
const KuredLockAnnotation = "weave.works/kured-node-lock"

// A KuredLock is kured's claim to drain and reboot a Node. To switch kured off, operators write one with a name that no Node has.
type KuredLock struct {
	Node, Namespace, DaemonSet string
}

// kuredClaim is one lock, or with kured's --concurrency a list of them.
type kuredClaim struct {
	NodeID  string        `json:"nodeID"`
	Created time.Time     `json:"created"`
	TTL     time.Duration `json:"TTL"`
	Locks   []kuredClaim  `json:"locks"`
}

// KuredLocks returns those that have not expired.
func (c *Client) KuredLocks(ctx context.Context) (locks []KuredLock, err error) {
	sets, err := persist(ctx, c.timing.blip, func() ([]daemonSet, error) { return c.daemonSets(ctx) })
	for _, set := range sets {
		if set.kured {
			c.daemons.doubt()
		}
		var outer kuredClaim
		if json.Unmarshal([]byte(set.kuredLock), &outer) != nil {
			continue // kured cannot read it either, and does nothing
		}
		for _, claim := range append(outer.Locks, outer) {
			if claim.NodeID != "" && (claim.TTL <= 0 || c.Now().Sub(claim.Created) < claim.TTL) {
				locks = append(locks, KuredLock{claim.NodeID, set.namespace, set.name})
			}
		}
	}
	return locks, err
}
