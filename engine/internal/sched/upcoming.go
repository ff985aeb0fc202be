package sched

import (
	"slices"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// A Turn is a task that has yet to start.
type Turn struct {
	ID TaskID
	*plan.Task
}

// Upcoming guesses which tasks of those states start next: a batch of them, within those bounds.
// It names only those whose hosts have nothing else to do first.
func (m *Machine) Upcoming(states []int, fewest, most int) (turns []Turn) {
	looked := 0
	for _, index := range states {
		s := m.states[index]
		if !s.unended() || s.current() == nil || !m.mayStartHosts(s) {
			continue
		}
		reach := min(most, max(fewest, s.current().Batch))
		for t := range s.likelyOrder {
			if looked++; looked > reach {
				return turns
			}
			if m.isNextOnItsHost(t) {
				turns = append(turns, Turn{t.id, t.Task})
			}
		}
	}
	return turns
}

// likelyOrder yields each waiting task once, beginning with those that the policies expect to start next.
func (s *stateRun) likelyOrder(yield func(*task) bool) {
	for _, host := range s.admission.next {
		if t := s.byHost[host.Name]; t != nil && t.phase == waiting && !yield(t) {
			return
		}
	}
	for _, p := range s.partitions {
		for _, t := range p.waiting {
			if !slices.ContainsFunc(s.admission.next, func(h *state.Host) bool { return h == t.Host }) && !yield(t) {
				return
			}
		}
	}
}

func (m *Machine) isNextOnItsHost(t *task) bool {
	return !slices.ContainsFunc(m.states, func(s *stateRun) bool {
		other := s.byHost[t.hostName()]
		return other != nil && (other.phase == active || other.phase == waiting && s.unended() && s.index < t.state.index)
	})
}
