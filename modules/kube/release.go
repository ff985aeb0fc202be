package kube

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// undo puts back what the Node's Hold says that orchd changed, and removes the Hold.
func (p *nodePatch) undo(node Node) {
	hold := node.Hold
	p.dropWaitingTaint(node)
	p.settleBaseline(node)
	p.Metadata.Annotations[holdAnnotation] = nil
	if node.Note(SoakNote) != "" {
		p.Metadata.Annotations[string(SoakNote)] = nil
	}
	if hold.Cordoned {
		p.Spec.Unschedulable = new(false)
	}
	if hold.Excluded {
		p.Metadata.Labels[corev1.LabelNodeExcludeBalancers] = nil
	}
}

// Uncordon undoes the Node's Hold, whichever run it is from. An operator's cordon or label stays.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	c.marks.done.Store(name, true)
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if node.Hold != nil {
			patch.undo(node)
		}
		return nil
	})
}

// dropLiftedHolds takes the Hold, and the label that keeps load balancers away, off those of the Nodes that are back in service.
func (c *Client) dropLiftedHolds(ctx context.Context, nodes []Node) (failures error) {
	for _, listed := range nodes {
		if !listed.HoldLifted() {
			continue
		}
		err := c.editNode(ctx, listed.Name, func(node Node, patch *nodePatch) error {
			if node.HoldLifted() {
				patch.undo(node)
			}
			return nil
		})
		if !errors.Is(err, ErrNotFound) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// Release undoes the Hold of a run that gave up before it disrupted the Node.
// Where the Node may be unfit all the same, the Hold stays and the error says why.
func (c *Client) Release(ctx context.Context, name, run string) error {
	return c.undoHold(ctx, name, run, func(node Node) error {
		if earlier := node.Hold.DisruptedBy; earlier != "" {
			did := "rebooted"
			if node.Hold.Recreating {
				did = "began to recreate"
			}
			return fmt.Errorf("%s stays cordoned: run %s %s it and never validated it; "+
				"run again to finish it, or `orchd quarantine %s`", name, earlier, did, name)
		}
		if !node.Ready {
			return fmt.Errorf("%s stays cordoned: its Node is not Ready; "+
				"mend it and run again, or `orchd quarantine %s`", name, name)
		}
		return nil
	})
}

func (c *Client) undoHold(ctx context.Context, name, run string, objection func(Node) error) error {
	err := c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if !node.HeldFor(run) {
			return nil
		}
		patch.undo(node)
		patch.Metadata.Annotations[string(EvictedNote)] = nil
		return objection(node)
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// ReleaseHolds undoes a run's Holds on the Nodes that are healthy and of which unfit has no complaint.
// It returns their names, and for each of the others why it was left.
func (c *Client) ReleaseHolds(ctx context.Context, run string, unfit func(Node) error) (restored []string, left map[string]string, err error) {
	nodes, err := c.Nodes(ctx)
	if err != nil {
		return nil, nil, err
	}
	var held []string
	for _, node := range nodes {
		if node.HeldFor(run) {
			held = append(held, node.Name)
		}
		if node.Note(SoakNote) == run {
			if err := c.SetNotes(ctx, node.Name, map[Note]string{SoakNote: ""}); err != nil {
				return nil, nil, err
			}
		}
	}
	health, err := persist(ctx, c.timing.outage, func() (map[string]Health, error) { return c.Survey(ctx, held) })
	if err != nil {
		return nil, nil, err
	}
	left = map[string]string{}
	for _, name := range held {
		err := health[name].Problem
		if err == nil {
			err = unfit(health[name].Node)
		}
		if err == nil {
			err = c.undoHold(ctx, name, run, checkBack)
		}
		if err != nil {
			left[name] = err.Error()
			continue
		}
		restored = append(restored, name)
	}
	return restored, left, nil
}

func checkBack(node Node) error {
	if node.Hold.BootID != "" && node.Hold.BootID == node.BootID {
		return errors.New("a reboot was ordered, and the Node has not come back from it")
	}
	return node.checkReady()
}
