package forecast

import (
	"fmt"
)

// A round is one choice in the making.
type round struct {
	*Chooser
	*seating
	Choice
	free    int
	stage   stage
	crowded int
	// longhornOut is the Longhorn Node in flight, if there is one.
	longhornOut string
}

// fill picks candidates until so many Nodes start.
func (r *round) fill(candidates []string, most int) {
	for _, node := range candidates {
		if r.full(most) {
			return
		}
		r.consider(node)
	}
}

// fillRanked gives the free slots to the first of the Nodes. One that must take turns with those before it keeps
// its slot meanwhile: left to the end, such Nodes would go one by one.
func (r *round) fillRanked(nodes []string, inFlight int) {
	var kept []int // of r.Waits
	for ; len(nodes) > 0 && !r.full(r.free-len(kept)); nodes = nodes[1:] {
		// A foreseen round has no later moment to keep a slot for.
		if !r.consider(nodes[0]) && !r.rested && r.awaitsItsTurn(nodes[0]) {
			kept = append(kept, len(r.Waits)-1)
		}
	}
	// Each Node that is left needs a slot in the next wave, and so one that is in use now. That comes before keeping slots.
	r.fill(nodes, min(r.free, len(nodes)-inFlight))
	if len(r.Start)+inFlight == 0 {
		return
	}
	for _, i := range kept[:min(len(kept), r.free-len(r.Start))] {
		reason := r.Waits[i].Reason
		r.Waits[i].Reason = func() string { return reason() + "; a slot is kept for it" }
	}
}

func (r *round) full(most int) bool { return len(r.Start) >= most || r.crowded >= mostCrowded }

// consider starts the Node, or notes why it must wait.
func (r *round) consider(node string) (started bool) {
	if reason := r.objection(node); reason != nil {
		r.release(node)
		r.Waits = append(r.Waits, Wait{node, reason})
		return false
	}
	r.Start = append(r.Start, node)
	r.takeOut(node)
	return true
}

// awaitsItsTurn reports whether the Node is short of budgets, and only of those that this roll has drawn on.
// Any other may stay exhausted for good.
func (r *round) awaitsItsTurn(node string) (short bool) {
	for _, s := range r.sharesOn(node) {
		if draws := s.draws(); draws > 0 && draws > r.spare(s.budget) && !r.yields(&s) && !r.surges(&s, r.Drains[node]) {
			if short = r.pledges.drawn[s.budget]; !short {
				return false
			}
		}
	}
	return short
}

func (r *round) takeOut(node string) {
	r.away[node] = true
	if r.RunsLonghorn(node) {
		r.longhornOut = node
	}
	r.pledges.renew(r.Cluster, node)
}

// spare is how many disruptions the budget has for another Node.
func (r *round) spare(b *budget) int {
	if r.rested && b.temporary() {
		return 1 - r.pledges.byBudget[b]
	}
	if r.rested {
		return b.most() - r.pledges.byBudget[b]
	}
	return b.allowed() - r.pledges.byBudget[b]
}

// objection returns why the Node must wait, or nil. It may leave seats kept for the Node's pods.
func (r *round) objection(node string) func() string {
	drain, planned := r.Drains[node]
	// An unfinished Node is cordoned already, and may be what keeps its own budgets from recovering.
	if !planned || drain.Unfinished {
		return nil
	}
	if reason := r.longhornObjection(node); reason != "" {
		return func() string { return reason }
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
		case r.surges(s, drain), spare > 0 && r.pledges.byBudget[s.budget] == 0:
			tight = append(tight, s)
		default:
			s.awaited = true
			return func() string { return r.shortage(s) }
		}
	}
	for _, p := range r.Pods.on(node).pods {
		if p.mustFinish && p.leaves() {
			return func() string { return sentence(MustFinishText, []*pod{p}) }
		}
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
	return r.exhaustion(s.budget)
}
