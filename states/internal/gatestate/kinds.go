// Package gatestate holds the admission policies that say when a host may start: windows and gates.
package gatestate

import (
	"slices"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/states/site"
)

// Kinds returns the gates.* kinds.
func Kinds(s *site.Site) []state.Kind {
	return []state.Kind{{
		Name: "gates.permitted", Traits: state.Looks,
		Doc: "Checks that the kubeconfig's user may make the API calls that the gates need.",
		New: func() state.State { return &permitted{site: s} },
	}}
}

// Policies returns the policies for windows and gates.
func Policies(s *site.Site) []state.PolicyKind {
	givenUp := &sync.Map{}
	return []state.PolicyKind{{
		Name: "windows.open",
		Doc:  "Starts hosts only within a maintenance window. Outside one it leaves them out, or waits for the next.",
		New:  func() state.Policy { return &windowsOpen{} },
	}, {
		Name: "gates.open",
		Doc:  "Starts a host only while every gate is open for it, and leaves it out if one stays closed.",
		New:  func() state.Policy { return &gatesOpen{site: s, givenUp: givenUp, Timeout: 30 * time.Minute} },
	}}
}

// underWay returns the hosts that an earlier run left cordoned. They are in flight, so nothing holds them back.
func underWay(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.LeftCordoned() })
}

// notBegun returns the other hosts.
func notBegun(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), (*state.Host).LeftCordoned)
}
