package forecast

import (
	"fmt"
	"maps"
	"slices"
)

// Examine foresees each drain as if it came next and alone.
func (c Cluster) Examine(drains Drains) Findings {
	e := examination{seating: newSeating(c), blocked: map[string]string{}, drawn: map[*budget]int{}}
	e.returning = drains
	for node := range drains {
		for _, s := range c.sharesOn(node) {
			e.drawn[s.budget] += s.draws()
		}
	}
	for _, node := range slices.Sorted(maps.Keys(drains)) {
		e.examine(node, drains[node])
	}
	return Findings{Blockers: e.blockers.sentences(), Warnings: e.warnings.sentences(), Blocked: e.blocked, SurgeUnchecked: e.surgeUnchecked}
}

type examination struct {
	*seating
	// drawn holds how many disruptions the whole roll takes from each budget.
	drawn map[*budget]int

	blockers, warnings tally
	blocked            map[string]string
	surgeUnchecked     bool
	// settled holds the pods of the Node at hand that need no further warning.
	settled map[*pod]bool
}

func (e *examination) block(about topic, pods ...*pod) {
	e.blockers.add(about, pods...)
	for _, p := range pods {
		e.settled[p] = true
	}
	if node := pods[0].node; e.blocked[node] == "" {
		e.blocked[node] = sentence(about.text, pods)
	}
}

func (e *examination) examine(node string, drain Drain) {
	e.settled = map[*pod]bool{}
	unseated := e.seat(node)
	defer e.release(node)
	if drain.Replaced {
		maps.DeleteFunc(unseated, func(_ *pod, why misfit) bool { return why != outOfReach })
	}
	shares := e.sharesOn(node)
	for i := range shares {
		e.examineShare(&shares[i], drain, unseated)
	}
	for _, p := range e.Pods.on(node).pods {
		if !p.leaves() {
			continue
		}
		for _, loss := range drain.lossesOf(p) {
			e.block(topic{loss, p.owner}, p)
		}
		if p.asksToStay && !p.mustFinish && !p.pending {
			e.warnings.add(topic{text: "is annotated as not safe to evict, but has no end to wait for, and will be evicted; give it a budget to prevent that"}, p)
		}
		switch {
		case e.settled[p]:
		case p.mustFinish:
			e.warnings.add(topic{text: MustFinishText + "; its Node waits uncordoned meanwhile, up to blocked_timeout"}, p)
		case unseated.strands(p):
			e.warnings.add(topic{text: fmt.Sprintf("will be Pending while its Node is down, since %s; give it another Node to avoid that", unseated[p])}, p)
		case e.single(p):
			e.warnings.add(topic{text: "is a single replica, and will have a gap while it moves; add a replica to avoid that"}, p)
		}
	}
}

func (e *examination) examineShare(s *share, drain Drain, unseated unseated) {
	first := s.pods[0]
	wait := func(reason string) {
		e.warnings.add(topic{text: "may have to wait: " + reason + "; its Node waits uncordoned meanwhile, up to blocked_timeout"}, s.pods...)
	}
	switch {
	case len(s.rivals) > 0:
		if reason, temporary := s.overlap(); temporary {
			wait(reason)
		} else {
			e.block(topic{text: "can never be evicted: " + reason}, s.pods...)
		}
	case s.draws() > 0 && s.allowed() == 0 && s.ofLonghorn():
		e.warnings.add(topic{text: "stays for as long as its Node has a Longhorn volume's last healthy replica, " +
			"and the drain would then fail at drain_timeout; give each volume a replica on another Node"}, s.pods...)
	case s.draws() > 0 && s.allowed() == 0 && s.yieldsOnlyIf() != "":
		e.warnings.add(topic{text: s.yieldsOnlyIf() + "; otherwise the drain fails at drain_timeout"}, s.pods...)
		for _, p := range s.pods {
			e.settled[p] = true
		}
	case s.draws() == 0 || e.yields(s):
	case e.surges(s, drain) && !unseated.strands(first):
		e.settled[first] = true
		e.warnings.add(topic{text: "will have its Deployment scaled to two replicas while its Node is drained, and then back to one"}, first)
	case s.never(first) != "":
		reason := fmt.Sprintf("budget %s allows no disruption, since %s%s", s.name, s.never(first), e.surgeHint(s, unseated))
		e.block(topic{text: "can never be evicted: " + reason}, s.pods...)
	case s.temporary():
		wait(e.exhaustion(s.budget))
	default:
		stuck := e.stalling(s, drain, unseated)
		for _, p := range stuck {
			e.block(topic{text: stallText(s, unseated[p], p)}, p)
		}
		if len(stuck) == 0 && s.allowed() == 0 {
			wait(e.exhaustion(s.budget))
		}
	}
}

// stalling returns the pods that would exhaust the budget for good: during their own Node's drain,
// or, where the operator's cordon keeps them from coming back, before a later one.
func (e *examination) stalling(s *share, drain Drain, unseated unseated) []*pod {
	if n := e.Nodes.byName[s.pods[0].node]; n != nil && n.cordoned && !drain.Unfinished {
		if stuck := s.stuck(unseated); len(stuck) >= s.most() && e.drawn[s.budget] > s.most() {
			return stuck
		}
	}
	return s.stalls(s.most(), unseated)
}

func stallText(s *share, why misfit, p *pod) string {
	reason := "would have nowhere else to run, since " + why.String()
	if p.owner.kind == "" {
		reason = "would not be replaced"
	}
	return fmt.Sprintf("%s, and budget %s would then stall the roll; give it another Node, or loosen the budget", reason, s.name)
}

func (e *examination) surgeHint(s *share, unseated unseated) string {
	switch p := s.pods[0]; {
	case !s.wantsSecondReplica():
		return ""
	case unseated.strands(p):
		return fmt.Sprintf(" (surge cannot help: %s)", unseated[p])
	case e.Deployments == nil:
		e.surgeUnchecked = true
	case e.surgeObstacle(p) != "":
		return fmt.Sprintf(" (surge cannot help: %s)", e.surgeObstacle(p))
	}
	return ", or pass surge=true"
}

// single reports whether nothing else does the pod's work. A budget may know of peers that have other controllers.
func (e *examination) single(p *pod) bool {
	return p.ready && (p.owner.kind == "ReplicaSet" || p.owner.kind == "StatefulSet") && e.Pods.replicas[p.owner] == 1 &&
		!slices.ContainsFunc(e.Budgets.covering(p), func(b *budget) bool { return b.status.ExpectedPods > 1 })
}
