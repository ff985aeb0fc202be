package sched

import "slices"

// A first state runs only once a host is really about to start, so that a run whose hosts are all
// left out by a closed window announces nothing.

func (s *stateRun) isWork() bool { return !s.Precheck && !s.First && !s.Last }

// tooEarlyForFirst reports whether the first state s must go on waiting to learn if there is work.
func (m *Machine) tooEarlyForFirst(s *stateRun) bool {
	return !m.workDue && m.mayStartHosts(s) && slices.ContainsFunc(m.states, func(other *stateRun) bool { return other.isWork() && other.unended() })
}

// waitsForFirst reports whether a first state has yet to end before s may start a host.
func (m *Machine) waitsForFirst(s *stateRun) bool {
	return s.isWork() && slices.ContainsFunc(m.first, (*stateRun).unended)
}

func (m *Machine) firstFailed() bool {
	return slices.ContainsFunc(m.first, func(s *stateRun) bool { return !s.unended() && !s.counts() })
}

// mayBeginWork reports whether s may start a host now. If it may not, the first states start.
func (m *Machine) mayBeginWork(s *stateRun) bool {
	if !m.waitsForFirst(s) {
		return true
	}
	m.workDue = true
	for _, first := range m.first {
		m.advanceState(first)
	}
	return false
}
