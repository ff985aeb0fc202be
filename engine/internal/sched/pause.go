package sched

import (
	"cmp"
	"slices"

	"orchd/engine/journal"
)

// A paused run starts no host. Unlike an interrupted one, it lets those in flight go all the way.

func (m *Machine) pause(reason string) {
	if !m.paused && !m.aborting {
		m.emit(journal.Record{Event: journal.RunPausing, Note: reason})
	}
}

// pauseWhereAsked pauses once at each point that the plan names, unless no work is left.
func (m *Machine) pauseWhereAsked(s *stateRun) {
	for _, p := range s.partitions {
		what := ""
		switch {
		case p.PauseAfter && !p.pausedAfter && s.isThrough(p):
			what = cmp.Or(p.Name, s.Name)
		case p.PauseAfterCanary && !p.pausedAfterCanary && p.Canary > 0 && !p.onCanary():
			what = "the canary of " + cmp.Or(p.Name, s.Name)
		default:
			continue
		}
		if !m.failing() && !m.aborting && slices.ContainsFunc(m.states, (*stateRun).hasWorkWaiting) {
			m.emit(journal.Record{Event: journal.RunPausing, State: s.Name, Note: "after " + what})
		}
	}
}

// notePause applies run.pausing, which names a state unless the operator asked for it.
func (m *Machine) notePause(r journal.Record) {
	m.paused = true
	s := m.byName[r.State]
	if s == nil {
		return
	}
	for _, p := range s.partitions {
		p.pausedAfterCanary = p.pausedAfterCanary || !p.onCanary() && p.succeeded > 0
		p.pausedAfter = p.pausedAfter || s.isThrough(p)
	}
}

func (s *stateRun) isThrough(p *partitionRun) bool {
	return p.succeeded > 0 && len(p.waiting) == 0 && (len(s.inFlight) == 0 || s.inFlight[0].partition != p)
}

func (s *stateRun) hasWorkWaiting() bool { return s.isWork() && s.unended() && s.current() != nil }
