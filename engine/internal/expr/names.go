package expr

import (
	"maps"
	"slices"

	"orchd/engine/diag"
)

// Names says what the expressions in one place may refer to.
type Names struct {
	// Params and Vars tell, for each name, whether its value may differ from host to host.
	Params, Vars map[string]bool
	// Host says that there is a host.
	Host bool
	// OnlyParams is for what is evaluated before the pillar and the hosts are known.
	OnlyParams bool
	// Foreign is for hooks, which serve several orchestrations: they may test for a parameter
	// or variable that this one lacks.
	Foreign bool
}

// check reports the references that cannot be met, and whether any depends on the host.
func (n Names) check(references []reference, pos diag.Pos) (perHost bool, faults diag.List) {
	for _, r := range references {
		if n.OnlyParams && r.root != nameParams && r.root != anyHost {
			faults.AddHint(pos, "only params is known this early", "%s cannot be used here", r.root)
			continue
		}
		var known map[string]bool
		var noun string
		switch r.root {
		case nameParams:
			known, noun = n.Params, "parameter"
		case nameVars:
			known, noun = n.Vars, "variable"
		case nameHost, anyHost:
			perHost = perHost || r.root == nameHost
			if len(r.keys) > 0 && !slices.Contains(hostFields, r.keys[0]) {
				faults.AddHint(pos, diag.Suggest(r.keys[0], hostFields), "a host has no field %q", r.keys[0])
			}
			continue
		default:
			continue
		}
		if len(r.keys) == 0 {
			perHost = perHost || slices.Contains(slices.Collect(maps.Values(known)), true)
			continue
		}
		varies, declared := known[r.keys[0]]
		perHost = perHost || varies
		if !declared && (!n.Foreign || !isTested(r, references)) {
			faults.AddHint(pos, diag.Suggest(r.keys[0], slices.Sorted(maps.Keys(known))), "unknown %s %q", noun, r.keys[0])
		}
	}
	if perHost && !n.Host {
		faults.AddHint(pos, "it is known in the steps and per-host settings of a state with a target", "host cannot be used here")
	}
	return perHost, faults
}

func isTested(r reference, among []reference) bool {
	return slices.ContainsFunc(among, func(other reference) bool {
		return other.tested && other.root == r.root && other.keys[0] == r.keys[0]
	})
}
