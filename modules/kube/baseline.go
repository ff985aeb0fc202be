package kube

import (
	"context"
	"encoding/json"
	"slices"
)

const (
	// BaselineAnnotation holds a Node's Baseline.
	BaselineAnnotation = "orchd.io/before"
	baselineVersion    = 1
)

// A Baseline is what worked on a Node before orchd changed it.
// It is kept as an annotation, so the JSON names are a stored format.
type Baseline struct {
	Version int    `json:"version"`
	Run     string `json:"run"`
	// Settled says that the Node has been put back since, so that the next run looks afresh.
	Settled bool `json:"settled,omitempty"`
	// Pods maps the Key of each Resident that was ready to its Revision.
	Pods map[string]string `json:"pods,omitempty"`
	// Broken holds the keys of the Residents, and of whatever else on the host, that did not work.
	Broken []string `json:"broken,omitempty"`
	// Manifests names the files of the static pods.
	Manifests []string `json:"manifests,omitempty"`
	// Disks says how full each file system was, in percent. It is nil where the host could not be asked.
	Disks map[string]int `json:"disks,omitzero"`
	// Probe says that the run wanted a probe pod. Paths says what that pod could do, and is nil if there was none.
	Probe bool            `json:"probe,omitempty"`
	Paths map[string]bool `json:"paths,omitempty"`
}

// Excuses reports whether the thing was broken already. A nil Baseline excuses nothing.
func (b *Baseline) Excuses(key string) bool { return b != nil && slices.Contains(b.Broken, key) }

// storedBaseline returns nil for one that is damaged, or of a version that it does not know.
func (n Node) storedBaseline() *Baseline {
	var stored Baseline
	text, found := n.Annotations[BaselineAnnotation]
	if !found || json.Unmarshal([]byte(text), &stored) != nil || stored.Version != baselineVersion {
		return nil
	}
	return &stored
}

// Baseline returns the one that the Node must live up to, or nil: the run's own, or that of an earlier run which has not put it back.
func (c *Client) Baseline(node Node, run string) *Baseline {
	stored := node.storedBaseline()
	if stored != nil && stored.Run == run {
		c.baselines.LoadOrStore(node.Name, stored)
	}
	// A Node that is recreated loses its annotations.
	if own, found := c.baselines.Load(node.Name); found {
		return own.(*Baseline)
	}
	if stored == nil || node.HoldLifted() || stored.Settled && (node.Hold == nil || node.Hold.Run != stored.Run) {
		return nil
	}
	return stored
}

// KeepBaseline stores a Baseline on the Node. This Client goes by it even if that fails.
func (c *Client) KeepBaseline(ctx context.Context, name string, baseline Baseline) error {
	baseline.Version, baseline.Settled = baselineVersion, false
	c.baselines.Store(name, &baseline)
	return c.editNode(ctx, name, func(_ Node, patch *nodePatch) error { return patch.setBaseline(baseline) })
}

// SettleBaseline says that a Node without a Hold has lived up to its Baseline. Undoing a Hold says so too.
func (c *Client) SettleBaseline(ctx context.Context, node Node) error {
	if stored := node.storedBaseline(); stored == nil || stored.Settled || node.Hold != nil {
		return nil
	}
	return c.editNode(ctx, node.Name, func(node Node, patch *nodePatch) error { patch.settleBaseline(node); return nil })
}

// settleBaseline leaves it on the Node, which may yet fail in service and be cordoned again.
func (p *nodePatch) settleBaseline(node Node) {
	if stored := node.storedBaseline(); stored != nil && !stored.Settled {
		stored.Settled = true
		_ = p.setBaseline(*stored) // it has just been read from JSON
	}
}

func (p *nodePatch) setBaseline(baseline Baseline) error {
	text, err := json.Marshal(baseline)
	p.Metadata.Annotations[BaselineAnnotation] = new(string(text))
	return err
}
