package state

import (
	"slices"
	"sync"
	"time"
)

// Run is what every step may know about the run that it is part of.
type Run struct {
	// ID is empty under `orchd plan`.
	ID      string
	Started time.Time
	// Orchestration is the plan's name.
	Orchestration string
	// Hosts is the whole inventory as it was when the run began, whatever --limit says.
	Hosts []*Host
	// MaxDown is how many of them the orchestration allows to be down.
	MaxDown int
	// Uses lists, for each kind and policy in the plan, the hosts that it will run on.
	// A kind that only runs without a target has an empty list.
	Uses map[string][]*Host
	// Steps returns the steps that the plan has for a host, in order, pre-checks and its recovery aside.
	// With it a pre-check can foresee what later steps will meet.
	Steps func(host *Host) []State
	// Restored names the hosts that the run had put back in service before it was resumed.
	Restored map[string]bool
	// LostReboots maps the name of a host to the boot ID that this run has ended, where only its Node
	// remembers that. The host's first reboot takes the entry, and does not happen again.
	LostReboots *sync.Map

	planned []planned         // what Add was told, in order
	traits  map[string]Traits // the same by the name of the host, and under "" without one
	used    map[use]Traits    // the same by kind and host
}

// Plans reports whether the run has a step of that kind for the host. A kind asks Does instead.
func (r *Run) Plans(kind string, h *Host) bool {
	return slices.ContainsFunc(r.Uses[kind], func(other *Host) bool { return other.Name == h.Name })
}

type use struct {
	name string
	host *Host
}

// planned is a use with the traits that its arguments give it.
type planned struct {
	use
	traits Traits
}

// Add notes that the plan has a step or a policy for h, which is nil without a target. It fills Uses.
// The caller makes every call before the run begins.
func (r *Run) Add(name string, traits Traits, h *Host) {
	if r.Uses == nil {
		r.Uses = map[string][]*Host{}
	}
	if r.used == nil {
		r.used, r.traits = map[use]Traits{}, map[string]Traits{}
	}
	key := use{name, h}
	known, seen := r.used[key]
	if seen && traits&^known == 0 {
		return
	}
	r.used[key] = known | traits
	r.planned = append(r.planned, planned{key, traits})
	r.traits[nameOf(h)] |= traits
	hosts := r.Uses[name]
	if h != nil && !seen {
		hosts = append(hosts, h)
	}
	r.Uses[name] = hosts
}

func nameOf(h *Host) string {
	if h == nil {
		return ""
	}
	return h.Name
}

// Does reports whether the run has a step with the trait for h, or one without a target where h is nil.
func (r *Run) Does(trait Traits, h *Host) bool { return r.traits[nameOf(h)].Has(trait) }

// Has reports whether any step or policy of the run has the trait.
func (r *Run) Has(trait Traits) bool {
	return slices.ContainsFunc(r.planned, func(p planned) bool { return p.traits.Has(trait) })
}

// HostsWith returns, in the plan's order, the hosts for which the run has a step with the trait. The slice is the caller's.
func (r *Run) HostsWith(trait Traits) (hosts []*Host) {
	listed := map[string]bool{}
	for _, p := range r.planned {
		if p.host != nil && p.traits.Has(trait) && !listed[p.host.Name] {
			listed[p.host.Name], hosts = true, append(hosts, p.host)
		}
	}
	return hosts
}

// UsesWith is the part of Uses whose steps have the trait.
func (r *Run) UsesWith(trait Traits) map[string][]*Host {
	uses := map[string][]*Host{}
	for _, p := range r.planned {
		if p.host != nil && p.traits.Has(trait) {
			uses[p.name] = append(uses[p.name], p.host)
		}
	}
	return uses
}
