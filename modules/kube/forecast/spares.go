package forecast

import (
	"cmp"
	"slices"
)

// mostSpares ends the search, since few are ever moved.
const mostSpares = 20

// A Spare is a pod that may be moved.
type Spare struct{ Namespace, Name, ReplicaSet string }

// Spares returns, best first, pods of the Nodes from that the Node to would take and that lose nothing by moving.
// A single replica would have a gap, so it is among them only where its own Node is among the drains anyway.
func (c Cluster) Spares(to string, from []string, drains Drains) (found []Spare) {
	target := c.Nodes.byName[to]
	if target == nil {
		return nil
	}
	s := newSeating(c)
	var spares, singles []*pod
	seen := map[owner]bool{}
	for _, s.from = range from {
		_, drained := drains[s.from]
		for _, p := range c.Pods.on(s.from).pods {
			single := c.Pods.replicas[p.owner] < 2
			if seen[p.owner] || single && !drained || !c.movesFreely(p) {
				continue
			}
			s.unmoved = slices.DeleteFunc(slices.Clone(c.Pods.on(s.from).pods), func(other *pod) bool { return other == p })
			if s.newSearch(p).try(target) != fits {
				continue
			}
			if seen[p.owner] = true; single {
				singles = append(singles, p)
			} else {
				spares = append(spares, p)
			}
		}
		if len(spares) >= mostSpares {
			break
		}
	}
	slices.SortStableFunc(spares, func(a, b *pod) int { return cmp.Compare(a.priority, b.priority) })
	for _, p := range slices.Concat(spares, singles[:min(len(singles), mostSpares)]) {
		found = append(found, Spare{p.Namespace, p.Name, p.owner.name})
	}
	return found
}

func (c Cluster) movesFreely(p *pod) bool {
	if !p.leaves() || !p.ready || p.owner.kind != "ReplicaSet" || p.asksToStay || len(p.asks().claims) > 0 || len(Consent{}.lossesOf(p)) > 0 {
		return false
	}
	budgets := c.Budgets.covering(p)
	return len(budgets) == 0 || len(budgets) == 1 && budgets[0].most() > 0 && !budgets[0].temporary()
}
