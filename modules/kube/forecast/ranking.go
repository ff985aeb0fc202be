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
// Early in a roll it goes by the fewest pods instead: no Node is done yet, so those pods must move twice.
func (r *round) rank(nodes []string, early bool) map[string]int {
	queued := map[*budget]int{}
	for _, node := range nodes {
		for _, s := range r.sharesOn(node) {
			queued[s.budget] += s.draws()
		}
	}
	type score struct {
		node     string
		pressure float64
		pods     int
	}
	scores := make([]score, len(nodes))
	for i, node := range nodes {
		scores[i] = score{node: node, pods: len(r.Pods.on(node).pods)}
		for _, s := range r.sharesOn(node) {
			scores[i].pressure += float64(max(0, queued[s.budget]-s.most())) / float64(max(1, s.most()))
		}
	}
	slices.SortStableFunc(scores, func(a, b score) int {
		if early && a.pods != b.pods {
			return a.pods - b.pods
		}
		return cmp.Or(cmp.Compare(b.pressure, a.pressure), a.pods-b.pods)
	})
	place := make(map[string]int, len(nodes))
	for i, s := range scores {
		place[s.node] = i
	}
	return place
}
