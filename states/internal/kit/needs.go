package kit

import (
	"maps"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// A NeedsFunc returns the API calls that a kind or a policy makes in a run that uses it on those hosts.
type NeedsFunc func(run *state.Run, hosts []*state.Host) []kube.Permission

// Needs holds them for every kind and policy, by its name.
type Needs map[string]NeedsFunc

// Of maps each permission that the run needs to the kinds and policies that need it.
func (n Needs) Of(run *state.Run) map[kube.Permission][]string {
	users := map[kube.Permission][]string{}
	for _, name := range slices.Sorted(maps.Keys(run.Uses)) {
		if n[name] == nil {
			continue
		}
		for _, permission := range n[name](run, run.Uses[name]) {
			if !slices.Contains(users[permission], name) {
				users[permission] = append(users[permission], name)
			}
		}
	}
	return users
}

func (k Kind) needsIn(run *state.Run, hosts []*state.Host) []kube.Permission {
	needs := k.Needs
	if k.MoreNeeds != nil {
		needs = slices.Concat(needs, k.MoreNeeds(run, hosts))
	}
	// The guard asks a control plane's API server whether it is back.
	isControlPlane := func(h *state.Host) bool { return h.HasRole(state.RoleControlPlane) }
	if !k.GuardsItself && slices.ContainsFunc(run.UsesWith(state.RestartsControlPlane)[k.Name], isControlPlane) {
		needs = slices.Concat(needs, kube.ToProbe)
	}
	return needs
}
