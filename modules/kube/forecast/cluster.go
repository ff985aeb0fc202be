// Package forecast tells what draining a Node would meet, and chooses which Nodes to drain next.
// It works on a model of the cluster, and has no I/O, clock or goroutine.
package forecast

import "k8s.io/apimachinery/pkg/types"

// A Cluster is the model. Its indexes follow the API object by object, and keep what was worked out
// from them until it changes, so that no question costs a scan of all pods. Even reading fills
// those memos, so a Cluster is not safe for concurrent use.
type Cluster struct {
	Nodes   *Nodes
	Pods    *Pods
	Budgets *Budgets
	Volumes Volumes
	// Deployments is needed only where a Drain has Surge.
	Deployments Deployments
}

// Reliefs changes whenever something happens for which a Chooser may have kept a Node waiting.
func (c Cluster) Reliefs() uint64 { return c.Nodes.openings + c.Budgets.gains }

// A Drain says how a Node will be drained.
type Drain struct {
	Consent
	// Surge says that a single replica gets a second one first, where that helps.
	Surge bool
	// Unfinished says that an earlier run cordoned the Node, and that this one puts it back first.
	Unfinished bool
	// Replaced says that a Node like it joins first, and takes every pod that no volume ties down.
	Replaced bool
}

// Drains holds a run's drains by Node.
type Drains map[string]Drain

type name = types.NamespacedName

type label struct{ key, value string }
