package forecast

import (
	"cmp"
	"slices"
)

// rankingsPerDomain is about how often a domain is ranked before half of it is through. It makes the
// cost of ranking grow with the domain, and not with its square.
const rankingsPerDomain = 8

// A ranking is the order in which to try the Nodes of one domain.
type ranking struct {
	domain string
	place  map[string]int
	early  bool
	// uses counts the choices that it has served.
	uses int
}

func (k *ranking) order(r *round, d domain) []string {
	unranked := func(node string) bool { _, known := k.place[node]; return !known }
	age := k.uses + len(k.place) - len(d.nodes)
	early := r.early && len(d.nodes) > r.free
	if k.domain != d.name || k.early != early || age*rankingsPerDomain > len(d.nodes) || slices.ContainsFunc(d.nodes, unranked) {
		*k = ranking{domain: d.name, place: r.rank(d.nodes, early), early: early}
	}
	k.uses++
	ordered := make([]string, len(k.place))
	for _, node := range d.nodes {
		ordered[k.place[node]] = node
	}
	return slices.DeleteFunc(ordered, func(node string) bool { return node == "" })
}

// rank puts first the Nodes whose budgets have the longest queues, since those decide when the domain ends.
// Early in a roll no Node is done yet, so it also weighs what it costs that their pods must move twice.
func (r *round) rank(nodes []string, early bool) map[string]int {
	contenders := r.contenders(nodes)
	for i := range contenders {
		c := &contenders[i]
		if c.score = c.pressure(); early {
			c.score -= c.secondMove()
		}
	}
	slices.SortStableFunc(contenders, func(a, b contender) int { return cmp.Or(cmp.Compare(b.score, a.score), a.pods-b.pods) })
	place := make(map[string]int, len(nodes))
	for i, c := range contenders {
		place[c.node] = i
	}
	return place
}
