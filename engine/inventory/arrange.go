package inventory

import (
	"cmp"
	"slices"
	"strings"

	"orchd/engine/state"
)

const (
	rankControlPlane = iota
	rankEtcd
	rankOther
)

func roleRank(h *state.Host) int {
	switch {
	case h.HasRole(state.RoleControlPlane):
		return rankControlPlane
	case h.HasRole(state.RoleEtcd):
		return rankEtcd
	}
	return rankOther
}

// Arrange puts each host but the spares into the first group that matches it. It then sorts the
// hosts: control planes, etcd hosts and the rest, each by group and then by name.
func Arrange(hosts []*state.Host, groups []Group) {
	order := map[string]int{"": len(groups)}
	for i, group := range groups {
		order[group.Name] = i
	}
	for _, host := range hosts {
		host.Group = groupOf(host, groups)
	}
	slices.SortFunc(hosts, func(a, b *state.Host) int {
		return cmp.Or(
			cmp.Compare(roleRank(a), roleRank(b)),
			cmp.Compare(order[a.Group], order[b.Group]),
			compareNaturally(a.Name, b.Name),
			cmp.Compare(a.Name, b.Name),
		)
	})
}

func groupOf(host *state.Host, groups []Group) string {
	if host.Spare {
		return ""
	}
	for _, fallback := range []bool{false, true} {
		for _, group := range groups {
			if group.fallback == fallback && group.Target.Matches(host) {
				return group.Name
			}
		}
	}
	return ""
}

// compareNaturally compares runs of digits as numbers, so that w2 comes before w10.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		numberA, restA := cutNumber(a)
		numberB, restB := cutNumber(b)
		order := cmp.Or(cmp.Compare(len(numberA), len(numberB)), cmp.Compare(numberA, numberB))
		if restA == a || restB == b {
			order, restA, restB = cmp.Compare(a[0], b[0]), a[1:], b[1:]
		}
		if order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return cmp.Compare(len(a), len(b))
}

// cutNumber splits off the leading digits, less any zeros before them.
func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789")
	return strings.TrimLeft(text[:len(text)-len(rest)], "0"), rest
}
