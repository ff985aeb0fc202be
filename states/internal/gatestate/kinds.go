// Package gatestate holds the admission policies that say when a host may start: windows and gates.
package gatestate

import (
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []kit.Kind {
	return []kit.Kind{
		gatesPermittedKind(s),
	}
}

// Policies returns the admission policies of this package.
func Policies(s *site.Site) []kit.Policy {
	return []kit.Policy{
		windowsOpenPolicy(),
		gatesOpenPolicy(s),
	}
}

// underWay returns the hosts that an earlier run left cordoned. They are in flight, so nothing holds them back.
func underWay(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.LeftCordoned() })
}

// notBegun returns the other hosts.
func notBegun(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), (*state.Host).LeftCordoned)
}
