package forecast

import (
	"fmt"
)

// A round is one choice in the making.
type round struct {
	*Chooser
	*seating
	Choice
	free int
	// early says that the first full batch has yet to start.
	early   bool
	crowded int
}

// fillRanked keeps the free slots for the first of the Nodes, even for those that cannot start yet: left to the end, they
// would go one by one. The rest need only as many slots in use as there are of them, to each have one in the next wave.
func (r *round) fillRanked(nodes []string, inFlight int) {
	first := min(r.free, len(nodes))
	if r.rested {
		first = len(nodes) // a foreseen round has no later moment to keep a slot for
	}
	r.fill(nodes[:first], r.free)
	r.fill(nodes[first:], min(r.free, len(nodes)-first-inFlight))
}

// fill picks candidates until so many Nodes start.
func (r *round) fill(candidates []string, most int) {
	for _, node := range candidates {
		if len(r.Start) >= most || r.crowded >= mostCrowded {
			return
		}
		if reason := r.objection(node); reason != nil {
			r.release(node)
			r.Waits = append(r.Waits, Wait{node, reason})
			continue
		}
		r.Start = append(r.Start, node)
		r.claim(node)
	}
}

func (r *round) claim(node string) {
	r.away[node] = true
	r.claims.renew(r.Cluster, node)
}

// spare is how many disruptions the budget has for another Node.
func (r *round) spare(b *budget) int {
	if r.rested && b.temporary() {
		return 1 - r.claims.byBudget[b]
	}
	if r.rested {
		return b.most() - r.claims.byBudget[b]
	}
	return b.allowed() - r.claims.byBudget[b]
}

// objection returns why the Node must wait, or nil. It may leave seats kept for the Node's pods.
func (r *round) objection(node string) func() string {
	drain, planned := r.Drains[node]
	// An unfinished Node is cordoned already, and may be what keeps its own budgets from recovering.
	if !planned || drain.Unfinished {
		return nil
	}
	// tight holds the shares that need evicted pods to be replaced before the drain can end.
	var tight []*share
	shares := r.sharesOn(node)
	for i := range shares {
		s := &shares[i]
		if next := r.afterSwitchover(s); next != nil && r.spare(next) < 1 {
			next.awaited = true
			return func() string { return r.shortage(&share{budget: next, pods: s.pods}) }
		}
		switch draws, spare := s.draws(), r.spare(s.budget); {
		case len(s.rivals) > 0:
			return func() string { reason, _ := s.overlap(); return reason }
		case draws == 0 || draws <= spare || r.yields(s):
		case r.surges(s, drain), spare > 0 && r.claims.byBudget[s.budget] == 0:
			tight = append(tight, s)
		default:
			s.awaited = true
			return func() string { return r.shortage(s) }
		}
	}
	for _, p := range r.Pods.on(node).pods {
		if losses := drain.lossesOf(p); len(losses) > 0 && p.leaves() {
			return func() string { return sentence(losses[0], []*pod{p}) }
		}
	}
	if !r.Auto && len(tight) == 0 {
		return nil
	}
	return r.seatingObjection(node, tight)
}

func (r *round) seatingObjection(node string, tight []*share) func() string {
	unseated := r.seat(node)
	if p := unseated.crowded(); p != nil && r.Auto && len(r.away) > 0 {
		r.crowded++
		return func() string {
			return fmt.Sprintf("there is no spare capacity for pod %s beside the Nodes in flight", p.name)
		}
	}
	for _, s := range tight {
		if stuck := s.stalls(r.spare(s.budget), unseated); len(stuck) > 0 {
			s.awaited = true
			return func() string { return sentence(stallText(s, unseated[stuck[0]], stuck[0]), stuck[:1]) }
		}
	}
	return nil
}

func (r *round) shortage(s *share) string {
	if why := s.never(s.pods[0]); why != "" {
		return fmt.Sprintf("budget %s allows no disruption, since %s", s.name, why)
	}
	if s.allowed() > 0 {
		return fmt.Sprintf("the Nodes in flight need budget %s", s.name)
	}
	return s.exhaustion()
}
