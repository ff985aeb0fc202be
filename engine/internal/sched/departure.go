package sched

import (
	"maps"
	"slices"

	"orchd/engine/journal"
	"orchd/engine/state"
)

// A host departs when somebody else takes it out of the cluster. The run gives up its steps and leaves it out.
// Releases and clean-up are still tried, but cannot fail the run.

// KnowDeparted gives the reason for each host that has departed. It comes before Resume.
func (m *Machine) KnowDeparted(reasons map[string]string) { m.departed = reasons }

// dropDeparted passes over those that were through by then.
func (m *Machine) dropDeparted() {
	for _, host := range slices.Sorted(maps.Keys(m.departed)) {
		unfinished := func(s *stateRun) bool {
			t := s.byHost[host]
			return t != nil && !s.Precheck && !t.departed && (t.phase == waiting || t.phase == active || t.verdict != "")
		}
		if slices.ContainsFunc(m.states, unfinished) {
			m.depart(host, m.departed[host])
		}
	}
}

func (m *Machine) depart(host, reason string) {
	m.emit(journal.Record{Event: journal.HostLeftOut, Host: host, Note: reason, Result: journal.Stopped})
}

// explainByDeparture is told why the host of a failed step has departed, if it has. The run goes on
// without the host, unless the run's own change may be why it is gone. It returns what to add to the error.
func (m *Machine) explainByDeparture(t *task, step *stepRun, untouched bool, reason string) string {
	if reason == "" || t.departed || t.state.Precheck || !t.isMain(step) {
		return ""
	}
	prepared := stepRun{index: slices.IndexFunc(t.main(), func(step stepRun) bool { return step.is(state.Prepares) })}
	if t.after(&prepared, func(later *stepRun) bool {
		return later.is(state.Disrupts) && later.begun && (later != step || !untouched)
	}) {
		return "; " + reason + "; if that was meant, a resume goes on without it"
	}
	m.depart(t.hostName(), reason)
	return ""
}

func (m *Machine) applyDeparture(host string) {
	m.leaveOut(host)
	for _, s := range m.states {
		switch t := s.byHost[host]; {
		case t == nil || s.Precheck:
		case t.phase == active:
			if t.recovering {
				s.recovering--
			}
			t.departed, t.verdict, t.recovering = true, journal.Stopped, false
		case t.verdict != "":
			t.departed, t.verdict, t.phase, t.held = true, "", leftOut, false
		}
	}
}
