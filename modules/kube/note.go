package kube

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A Note is an annotation in which one step of a roll leaves something on a Node for a later one.
type Note string

// The notes. Sweep removes the first from the Nodes that orchd does not hold.
const (
	// EvictedNote lists the workloads that a drain has evicted, until they run again.
	EvictedNote Note = "orchd.io/evicted"
	// OverdueNote lists the workloads that a run has waited for in vain.
	OverdueNote Note = "orchd.io/overdue"
	// SoakNote names the run that has begun to watch the Node in service, until it has seen that through.
	SoakNote Note = "orchd.io/soaking"
)

// Note returns the text of one, or "".
func (n Node) Note(note Note) string { return n.Annotations[string(note)] }

// NotedNodes lists the Nodes that have a note of a drain, or a Hold.
func (c *Client) NotedNodes(ctx context.Context) ([]Node, error) {
	nodes, err := c.allNodes(ctx)
	return slices.DeleteFunc(nodes, func(n Node) bool { return n.Hold == nil && n.Note(EvictedNote)+n.Note(OverdueNote) == "" }), err
}

// SetNotes writes the notes, and removes those whose text is empty. A Node that is gone needs none.
func (c *Client) SetNotes(ctx context.Context, name string, notes map[Note]string) error {
	c.marks.made.Store(true)
	err := c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		for note, text := range notes {
			switch text {
			case node.Note(note):
			case "":
				patch.Metadata.Annotations[string(note)] = nil
			default:
				patch.Metadata.Annotations[string(note)] = &text
			}
		}
		return nil
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (c *Client) dropSpentNotes(ctx context.Context, nodes []Node) (failures error) {
	for _, node := range nodes {
		if (node.Hold == nil || node.HoldLifted()) && node.Note(EvictedNote) != "" {
			failures = errors.Join(failures, c.SetNotes(ctx, node.Name, map[Note]string{EvictedNote: ""}))
		}
	}
	return failures
}

// PutBack reports whether this Client has uncordoned the Node.
func (c *Client) PutBack(name string) bool {
	_, done := c.marks.done.Load(name)
	return done
}

// Reserved reports whether a taint keeps ordinary pods off the Node.
func (n Node) Reserved() bool {
	return slices.ContainsFunc(n.taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}
