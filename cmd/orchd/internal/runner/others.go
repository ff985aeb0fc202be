package runner

import (
	"context"
	"errors"
	"time"

	"orchd/engine/state"
	"orchd/modules/abridge"
	"orchd/modules/kube"
)

// This file follows the Nodes that others delete or add while a roll is unfinished.

// departureTimeout is short, since the step that has failed may have failed for want of the API.
const departureTimeout = 2 * time.Second

// rolls reports whether the run takes Nodes out of service and puts them back.
func (e *execution) rolls() bool { return e.locks.lease != nil && e.run.Has(state.Restores) }

// keepsItsNode is false where the run itself deletes or registers the Node.
func (e *execution) keepsItsNode(h *state.Host) bool {
	return h.Node && !e.run.Does(state.RemovesNode|state.Joins, h)
}

// departure says why the host's Node is no longer the one that the run was planned for, if that is known.
func (e *execution) departure(ctx context.Context, h *state.Host) string {
	if !e.keepsItsNode(h) || !e.rolls() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, departureTimeout)
	defer cancel()
	switch node, err := e.kube.Node(ctx, h.Name); {
	case err == nil:
		return node.Gone(h.Created)
	case errors.Is(err, kube.ErrNotFound):
		return (*kube.Node)(nil).Gone(h.Created)
	}
	return ""
}

// departures is departure for every host.
func (e *execution) departures(ctx context.Context) map[string]string {
	if !e.rolls() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	listed, err := e.kube.Nodes(ctx)
	if err != nil {
		return nil // Their steps will fail, and ask again.
	}
	nodes, reasons := map[string]*kube.Node{}, map[string]string{}
	for i, node := range listed {
		nodes[node.Name] = &listed[i]
	}
	for _, h := range e.run.Hosts {
		if reason := nodes[h.Name].Gone(h.Created); reason != "" && e.keepsItsNode(h) {
			reasons[h.Name] = reason
		}
	}
	return reasons
}

// warnOfNewcomers keeps "Done" from being taken to cover them.
func (e *execution) warnOfNewcomers(nodes []kube.Node, reporter state.Reporter) {
	known := map[string]bool{}
	for _, h := range e.run.Hosts {
		known[h.Name] = h.Node || e.run.Does(state.Joins, h)
	}
	var newcomers []string
	for _, node := range nodes {
		if !known[node.Name] {
			newcomers = append(newcomers, node.Name)
		}
	}
	if len(newcomers) > 0 && e.rolls() {
		reporter.Warn("this run has not looked at the Nodes that joined after it began; a new run does: %s", abridge.Join(newcomers, ", "))
	}
}
