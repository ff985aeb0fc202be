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
	// Item says that there is an item, as in a step with for_each.
	Item bool
	// Repeated is for a file that a for_each includes: its parameters may vary without a host.
	Repeated bool
	// OnlyParams is for what is evaluated before the pillar and the hosts are known.
	OnlyParams bool
	// Foreign is for hooks, which serve several orchestrations: they may test for a parameter
	// or variable that this one lacks.
	Foreign bool
}

// check reports the references that cannot be met, and whether any depends on the host or the item.
func (n Names) check(references []reference, pos diag.Pos) (varies bool, faults diag.List) {
	perHost, perItem := false, false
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
		case nameItem:
			if perItem = true; !n.Item {
				faults.AddHint(pos, "it is known in a step with for_each; pass it to an included file under with", "item cannot be used here")
			}
			continue
		case nameHost, anyHost:
			perHost = perHost || r.root == nameHost
			if len(r.keys) > 0 && !slices.Contains(hostFields, r.keys[0]) {
				faults.AddHint(pos, diag.Suggest(r.keys[0], hostFields), "a host has no field %q", r.keys[0])
			}
			continue
		default:
			continue
		}
		if r.varies(known) {
			perHost, perItem = perHost || !n.Repeated, perItem || n.Repeated
		}
		if len(r.keys) == 0 {
			continue
		}
		if _, declared := known[r.keys[0]]; !declared && (!n.Foreign || !isTested(r, references)) {
			faults.AddHint(pos, diag.Suggest(r.keys[0], slices.Sorted(maps.Keys(known))), "unknown %s %q", noun, r.keys[0])
		}
	}
	if perHost && !n.Host {
		faults.AddHint(pos, "it is known in the steps and per-host settings of a state with a target", "%s cannot be used here", n.needsHost(references))
	}
	return perHost || perItem, faults
}

// varies reports whether the parameter or variable may differ from host to host. Without a key it stands for all.
func (r reference) varies(known map[string]bool) bool {
	if len(r.keys) == 0 {
		return slices.Contains(slices.Collect(maps.Values(known)), true)
	}
	return known[r.keys[0]]
}

// needsHost names what makes an expression depend on the host.
func (n Names) needsHost(references []reference) string {
	for _, r := range references {
		if r.root == nameVars && len(r.keys) > 0 && n.Vars[r.keys[0]] {
			return "vars." + r.keys[0] + " depends on the host, and host"
		}
	}
	return nameHost
}

func isTested(r reference, among []reference) bool {
	return slices.ContainsFunc(among, func(other reference) bool {
		return other.tested && other.root == r.root && other.keys[0] == r.keys[0]
	})
}
