package state

import (
	"slices"
	"time"
)

// A Call is the setting of one Check, Apply or Release.
type Call struct {
	Run *Run
	// Host is nil in a state without a target.
	Host *Host
	// Key names this attempt at this step on this host, in letters, digits and dashes.
	// It is the same when a crashed attempt is taken up again, and differs for a retry.
	Key  string
	Memo Memo
	// Repeat says that an earlier Apply may have made part or all of the change.
	Repeat bool
	Reporter
}

// A Reporter tells the operator what a step or a policy has to say while it works.
type Reporter interface {
	// Waiting says what is being waited for. Repeating the same words costs nothing.
	Waiting(format string, args ...any)
	// Warn adds a warning to the run's summary.
	Warn(format string, args ...any)
}

// Run is what every step may know about the run that it is part of.
type Run struct {
	// ID is empty under `orchd plan`.
	ID      string
	Started time.Time
	// Hosts is the whole inventory as it was when the run began, whatever --limit says.
	Hosts []*Host
	// Uses lists, for each kind and policy in the plan, the hosts that it will run on.
	// A kind that only runs without a target has an empty list.
	Uses map[string][]*Host
	// Steps returns the steps that the plan has for a host, in order, pre-checks aside.
	// With it a pre-check can foresee what later steps will meet.
	Steps func(host *Host) []State
	// Restored names the hosts that the run had put back in service before it was resumed.
	Restored map[string]bool
}

// Plans reports whether the run has a step of that kind for the host.
func (r *Run) Plans(kind string, h *Host) bool {
	return slices.ContainsFunc(r.Uses[kind], func(other *Host) bool { return other.Name == h.Name })
}
