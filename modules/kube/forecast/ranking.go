package forecast

import (
	"cmp"
	"slices"
)

// rankingsPerDomain is about how often a domain is ranked before half of it is through. It makes the
// cost of ranking grow with the domain, and not with its square.
const rankingsPerDomain = 8

// A stage is how far a roll has come. Before the last, hardly a Node is done, so evicted pods must move twice.
type stage int

const (
	canary stage = iota
	firstBatch
	underWay
)

func (s Slate) stage() stage {
	switch {
	case s.Canary:
		return canary
	case s.Done <= s.Free:
		return firstBatch
	}
	return underWay
}

// A ranking is the order in which to try the Nodes of one domain.
type ranking struct {
	place map[string]int
	stage stage
	// uses counts the choices that it has served.
	uses int
}

func (k *ranking) serves(nodes []string, at stage) bool {
	unranked := func(node string) bool { _, known := k.place[node]; return !known }
	age := k.uses + len(k.place) - len(nodes)
	return k.stage == at && age*rankingsPerDomain <= len(nodes) && !slices.ContainsFunc(nodes, unranked)
}

func (r *round) order(d domain) []string {
	at := r.stage
	if len(d.nodes) <= r.free {
		at = underWay // no Node can be spared an early start
	}
	k := r.rankings[d.name]
	if k == nil || !k.serves(d.nodes, at) {
		k = &ranking{place: r.rank(d.nodes, at), stage: at}
		r.rankings[d.name] = k
	}
	k.uses++
	ordered := make([]string, len(k.place))
	for _, node := range d.nodes {
		ordered[k.place[node]] = node
	}
	return slices.DeleteFunc(ordered, func(node string) bool { return node == "" })
}

// rank puts first the Nodes whose budgets have the longest queues, since those decide when the domain ends.
// A canary may never come back, so it is a Node to which no pod is tied, if the domain has one.
func (r *round) rank(nodes []string, at stage) map[string]int {
	contenders := r.contenders(nodes)
	for i := range contenders {
		c := &contenders[i]
		if c.score = c.pressure(); at != underWay {
			c.score -= c.secondMove()
		}
		if at == canary {
			c.atStake = r.tiedTo(c.node)
		}
	}
	slices.SortStableFunc(contenders, func(a, b contender) int {
		return cmp.Or(a.atStake-b.atStake, cmp.Compare(b.score, a.score), a.pods-b.pods)
	})
	place := make(map[string]int, len(nodes))
	for i, c := range contenders {
		place[c.node] = i
	}
	return place
}

func (r *round) tiedTo(node string) (pods int) {
	for _, p := range r.Pods.on(node).pods {
		if p.leaves() && r.tied(p) {
			pods++
		}
	}
	return pods
}
