package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Recreating reports whether a run has begun to recreate the Node, and has not put it back.
func (n Node) Recreating() bool { return n.Hold != nil && n.Hold.Recreating }

// BeginRecreation notes that in the Node's Hold. While there is no Node, its Departure says so instead.
func (c *Client) BeginRecreation(ctx context.Context, name string) error {
	return c.editNode(ctx, name, func(node Node, patch *nodePatch) error {
		if node.Hold == nil || !node.Cordoned {
			return fmt.Errorf("%s is not cordoned by orchd; it takes kube.cordon first", name)
		}
		hold := *node.Hold
		hold.Recreating = true
		return patch.setHold(hold)
	})
}

// HoldRecreated gives a Node that has joined again the Hold that its predecessor had. The profile says what is the operator's.
func (c *Client) HoldRecreated(ctx context.Context, run string, p Profile) error {
	return c.editNode(ctx, p.Name, func(_ Node, patch *nodePatch) error {
		_, operators := p.Labels[corev1.LabelNodeExcludeBalancers]
		if !operators {
			patch.Metadata.Labels[corev1.LabelNodeExcludeBalancers] = new("true")
		}
		patch.Spec.Unschedulable = new(true)
		return patch.setHold(Hold{Run: run, Cordoned: !p.Cordoned, Excluded: !operators, Since: c.servers.now().UTC(), Recreating: true})
	})
}

// Returning lists the departures of the Nodes that are to join again. It passes over damaged entries, and names them in its error.
func (l Ledger) Returning() (returning []Departure, damage error) {
	for _, key := range slices.Sorted(maps.Keys(l.entries)) {
		if !strings.HasPrefix(key, ledgerKey(departureTopic, "")) {
			continue
		}
		var departure Departure
		if err := l.read(key, &departure); err != nil {
			damage = errors.Join(damage, err)
		} else if departure.Returns && departure.Profile != nil {
			returning = append(returning, departure)
		}
	}
	return returning, damage
}
