package inventory

import (
	"slices"
	"time"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/state"
)

// A Group is a set of hosts that are updated alike.
type Group struct {
	Name   string
	Target Target
	// Batch and Spec are nil where the pillar gives none.
	Batch        *Batch
	Spec         *document.Node
	RolloutAfter time.Time

	// fallback marks a default group, which takes only the hosts that no other group claims.
	fallback bool
}

// IsDefault reports whether the group is control-plane, etcd or workers, without a target of its own.
func (g Group) IsDefault() bool { return g.fallback }

type groupSection struct {
	Target       *document.Node `yaml:"target"`
	Batch        *Batch         `yaml:"batch"`
	Spec         *document.Node `yaml:"spec"`
	RolloutAfter time.Time      `yaml:"rollout_after"`
	// Kubelet is read by the kinds that apply it.
	Kubelet *document.Node `yaml:"kubelet"`
}

var defaultGroups = []Group{
	defaultGroup("control-plane", "G@roles:control-plane", rankControlPlane),
	defaultGroup("etcd", "G@roles:etcd and not G@roles:control-plane", rankEtcd),
	defaultGroup("workers", "not (G@roles:control-plane or G@roles:etcd)", rankOther),
}

func defaultGroup(name, text string, rank int) Group {
	match := func(h *state.Host) bool { return roleRank(h) == rank }
	return Group{Name: name, Target: Target{text: text, match: match}, fallback: true}
}

// ParseGroups returns the pillar's groups in order, then the default groups that it does not define.
func ParseGroups(pillar *document.Node) ([]Group, diag.List) {
	var groups []Group
	var faults diag.List
	switch section := pillar.Get("groups"); {
	case section.IsNull():
	case section.Type != document.Map:
		faults.Add(section.Pos, "groups: expected a map from names to groups, found %s", section.Describe())
	default:
		for _, entry := range section.Entries {
			groups = append(groups, parseGroup(entry, &faults))
		}
	}
	for _, group := range defaultGroups {
		if groupIndex(groups, group.Name) < 0 {
			groups = append(groups, group)
		}
	}
	return groups, faults
}

func groupIndex(groups []Group, name string) int {
	return slices.IndexFunc(groups, func(g Group) bool { return g.Name == name })
}

func parseGroup(entry document.Entry, faults *diag.List) Group {
	var section groupSection
	problems := document.Decode(entry.Value, &section)
	group := Group{Name: entry.Key, Batch: section.Batch, Spec: section.Spec, RolloutAfter: section.RolloutAfter}
	if section.Spec != nil && section.Spec.Type != document.Map {
		problems.Add(section.Spec.Pos, "spec: expected a map, found %s", section.Spec.Describe())
	}
	switch i := groupIndex(defaultGroups, entry.Key); {
	case section.Target != nil:
		group.Target = parseGroupTarget(section.Target, &problems)
	case i >= 0:
		group.Target, group.fallback = defaultGroups[i].Target, true
	case problems == nil:
		problems.AddHint(entry.Pos, "only control-plane, etcd and workers need none", "the group has no target")
	}
	for _, problem := range problems { // Data from the config API has no position, so name the group.
		faults.AddHint(problem.Pos, problem.Hint, "group %q: %s", entry.Key, problem.Summary)
	}
	return group
}

func parseGroupTarget(n *document.Node, faults *diag.List) Target {
	if !n.IsScalar() {
		faults.AddHint(n.Pos, "a list of hosts is written L@a,b", "target: expected text, found %s", n.Describe())
		return Target{}
	}
	target, err := ParseTarget(n.Text)
	if err != nil {
		faults.Add(n.Pos, "%v", err)
	}
	if target.usesGroups {
		faults.Add(n.Pos, "a group's target cannot refer to groups")
	}
	return target
}
