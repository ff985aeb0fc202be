// Package kit is what the families of kinds share: how a kind is declared, how it waits, and how it answers.
package kit

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/site"
)

// A Kind is the declaration of a kind, which stands at the top of the kind's file. See state.Kind for most fields.
type Kind struct {
	Name, Doc string
	Scope     state.Scope
	Traits    state.Traits
	// Needs lists every call that the kind makes to the Kubernetes API, for kube.permitted.
	Needs []kube.Permission
	// MoreNeeds, if set, returns those that depend on its arguments or on the hosts that it runs on.
	MoreNeeds NeedsFunc
	// GuardsItself says that Apply calls ClearToHalt itself, because it has last checks that must come after that.
	// Every other kind is guarded by the quorum as its traits ask.
	GuardsItself  bool
	SpecArguments map[string]string
	New           func() state.State
}

// A Policy is the declaration of an admission policy.
type Policy struct {
	Name, Doc string
	Traits    state.Traits
	Needs     []kube.Permission
	New       func() state.Policy
}

// Register makes a catalog of the declarations, and enters what they need in needs.
func Register(s *site.Site, needs Needs, kinds []Kind, policies []Policy) *state.Catalog {
	catalog := &state.Catalog{}
	for _, k := range kinds {
		kind := state.Kind{Name: k.Name, Doc: k.Doc, Scope: k.Scope, Traits: k.Traits, SpecArguments: k.SpecArguments, New: k.New}
		if !k.GuardsItself {
			kind.Guard = func(ctx context.Context, step state.State, call *state.Call) (state.Outcome, error) {
				return guard(ctx, liveCluster{s}, kind.TraitsOf(step), step, call)
			}
		}
		catalog.Kinds = append(catalog.Kinds, kind)
		needs[k.Name] = k.needsIn
	}
	for _, p := range policies {
		catalog.Policies = append(catalog.Policies, state.PolicyKind{Name: p.Name, Doc: p.Doc, Traits: p.Traits, New: p.New})
		needs[p.Name] = func(*state.Run, []*state.Host) []kube.Permission { return p.Needs }
	}
	return catalog
}

// TraitIf returns the traits where the condition holds, for a StepTraits method.
func TraitIf(condition bool, traits state.Traits) state.Traits {
	if condition {
		return traits
	}
	return 0
}
