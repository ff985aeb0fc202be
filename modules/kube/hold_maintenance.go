package kube

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// A Maintenance is the part of a Hold that says why a Node stays out of service. The JSON names are a stored format.
type Maintenance struct {
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitempty"`
}

func (m Maintenance) String() string {
	return strings.TrimSuffix(fmt.Sprintf("since %s, by %s: %s", m.Since.UTC().Format(time.RFC3339), m.By, m.Reason), ": ")
}

// Maintenance is nil unless the Node is in it. An uncordon by hand ends it.
func (n Node) Maintenance() *Maintenance {
	if n.Hold == nil || !n.Cordoned {
		return nil
	}
	return n.Hold.Maintenance
}

// HeldFor reports whether the Node's Hold is the run's to lift. Maintenance outlasts any run.
func (n Node) HeldFor(run string) bool {
	return n.Hold != nil && n.Hold.Run == run && n.Maintenance() == nil
}

// BeginMaintenance turns the run's Hold into one that stays.
func (c *Client) BeginMaintenance(ctx context.Context, name, run, by, reason string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if node.Maintenance() != nil {
			return nil
		}
		if node.Hold == nil || !node.Cordoned {
			return fmt.Errorf("somebody has just uncordoned %s", name)
		}
		hold := adopt(node.Hold, run)
		hold.Maintenance = &Maintenance{By: by, Since: c.servers.now().UTC().Truncate(time.Second), Reason: reason}
		return patch.setHold(hold)
	})
}
