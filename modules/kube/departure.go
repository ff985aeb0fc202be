package kube

import (
	"context"
	"time"
)

const departureTopic = "removed"

// A Departure is what the ledger keeps of a host that orchd has removed. The JSON names are a stored format.
type Departure struct {
	Role    string    `json:"role"`
	Address string    `json:"address,omitempty"`
	At      time.Time `json:"at"`
	// Returns says that the host is being recreated, and is to join again.
	Returns bool `json:"returns,omitempty"`
	// ReplacedBy is the spare that began to join in its place. ReplacementDue says that it has not finished.
	ReplacedBy     string `json:"replaced_by,omitempty"`
	ReplacementDue bool   `json:"replacement_due,omitempty"`
	// Profile is nil for a host that was no Node.
	Profile *Profile `json:"profile,omitempty"`
}

// Covers reports whether the departure says more of its host than the Node of that name does. Either may be nil.
// A kubelet that was never wiped registers a bare Node. One with a label that the old Node lacked was joined and set up by hand.
func (d *Departure) Covers(node *Node) bool {
	switch {
	case d == nil:
		return false
	case node == nil || d.Returns:
		return true
	case d.Profile == nil:
		return false
	}
	for key := range node.Profile().Labels {
		if _, had := d.Profile.Labels[key]; !had && !ownLabel.MatchString(key) {
			return false
		}
	}
	return true
}

// Departure returns nil for a host that was never removed, or has joined again.
func (l Ledger) Departure(host string) (*Departure, error) {
	var departure *Departure
	if err := l.read(ledgerKey(departureTopic, host), &departure); err != nil {
		return nil, err
	}
	return departure, nil
}

// RecordDeparture remembers a host, which is to be done before its Node is deleted.
func (c *Client) RecordDeparture(ctx context.Context, host string, departure Departure) error {
	return c.writeLedger(ctx, ledgerKey(departureTopic, host), departure)
}

// ForgetDeparture is for a host that has joined again.
func (c *Client) ForgetDeparture(ctx context.Context, host string) error {
	return c.writeLedger(ctx, ledgerKey(departureTopic, host), nil)
}
