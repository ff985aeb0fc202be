// Package recreatestate holds the kinds of state around the rebuilding of a Node's machine.
package recreatestate

import (
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

const (
	possibleKind = "recreate.possible"
	uneditedKind = "recreate.unedited"
	beginKind    = site.RecreateKind
)

// Kinds returns the kinds of this package. s may be nil as long as none of them is run.
func Kinds(s *site.Site) []state.Kind {
	return []state.Kind{{
		Name: possibleKind, Traits: state.Looks,
		Doc: "Refuses if a host that the run recreates could not join again, holds local persistent volumes, or runs orchd.",
		New: func() state.State { return &possible{site: s} },
	}, {
		Name: uneditedKind, Traits: state.Looks,
		Doc: "Refuses if a host that the run recreates has edits to its manifests, or kubelet flags, that a new join would not give it.",
		New: func() state.State { return &unedited{site: s} },
	}, {
		Name: beginKind, Scope: state.Targeted, Traits: state.Prepares,
		Doc: "Notes on a cordoned Node that it is being recreated, so that any later run finishes that.",
		New: func() state.State { return &begin{site: s} },
	}, {
		Name: "recreate.rebuilt", Scope: state.Targeted, Traits: state.Login,
		Doc: "Trusts the host keys in $ORCHD_HOST_KEY_FILE, and waits until a new machine answers under the host's name.",
		New: func() state.State { return &rebuilt{site: s, Timeout: 5 * time.Minute} },
	}}
}

// Needs returns the API calls of each kind, for kube.permitted.
func Needs() map[string][]kube.Permission {
	return map[string][]kube.Permission{
		possibleKind: slices.Concat(kube.ToFindLocalData, kube.ToReadPublished),
		uneditedKind: kube.ToReadPublished,
		beginKind:    slices.Concat(kube.ToFindLocalData, kube.ToHold),
	}
}
