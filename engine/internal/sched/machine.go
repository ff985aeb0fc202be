// Package sched decides what a run does next. It is a pure state machine: events go in, records
// and effects come out, and it has no I/O, clock or goroutine.
//
// Whatever must survive a crash changes only in apply, which takes one record. The machine
// applies each record as it emits it, so replaying a journal rebuilds the same state.
package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A Machine schedules one run of a plan.
type Machine struct {
	plan   *plan.Plan
	states []*stateRun
	byName map[string]*stateRun
	first  []*stateRun
	// troubled holds the states in which anything has ever failed, so that nobody need search all for a failure.
	troubled []*stateRun

	// partial says that some host was left out, by a policy or by the plan.
	partial bool
	// excluded names the hosts that policies have left out.
	excluded []string
	// touched says that work beyond the pre-checks has begun.
	touched     bool
	interrupted bool
	paused      bool
	aborting    bool
	// finished says that the run's result is on record, and that nobody has resumed it since.
	finished bool
	// workDue says that a host is about to start, so the first states must run. It is lost in a crash.
	workDue bool
	// thorough says that pre-checks go on after one has failed.
	thorough bool

	// updated names the hosts of which the cluster records that this run has finished them.
	updated map[string]bool
	// departed says, for a resume, why each of some hosts is no longer part of the cluster.
	departed map[string]string

	out Output
}

// New returns the machine of a run that has not begun.
func New(p *plan.Plan) *Machine {
	m := &Machine{plan: p, byName: map[string]*stateRun{}}
	for i, s := range p.States {
		run := newStateRun(i, s)
		run.followsHandler = m.anyOf(s.Require, func(r *stateRun) bool { return r.followsHandler || len(r.OnFail)+len(r.After) > 0 })
		m.states = append(m.states, run)
		m.byName[s.Name] = run
		if s.First {
			m.first = append(m.first, run)
		}
	}
	return m
}

// Start begins the run. args are recorded for people to read.
func (m *Machine) Start(args []string) {
	tasks := 0
	for _, s := range m.states {
		tasks += len(s.tasks)
	}
	m.emit(journal.Record{Event: journal.RunStarted, Name: m.plan.Name, Args: args, Tasks: tasks})
	m.recordPlannedExclusions()
	m.catchUp()
	m.settle()
}

// CheckAll lets pre-checks go on after one has failed, until they end or are interrupted. It is for a plan without other work.
func (m *Machine) CheckAll() { m.thorough = true }

// Refusing reports whether a pre-check has failed for good, before any work.
func (m *Machine) Refusing() bool { return m.failing() && !m.touched }

func (m *Machine) recordPlannedExclusions() {
	for _, exclusion := range m.plan.LeftOut {
		m.emit(journal.Record{Event: journal.HostLeftOut, Host: exclusion.Host, Note: exclusion.Reason})
	}
}

// Handle takes one event. What follows from it is added to the pending output.
func (m *Machine) Handle(event Event) {
	switch e := event.(type) {
	case Checked:
		m.checked(m.task(e.ID), e)
	case Applied:
		m.applied(m.task(e.ID), e)
	case Released:
		m.released(m.task(e.ID), e)
	case Ruled:
		m.ruled(m.states[e.State], e)
	case slotCooled:
		m.states[e.state].cooling--
	case askAgain:
		m.states[e.state].admission.timerSet = false
		m.states[e.state].admission.denied = false
	case rested:
		m.states[e.state].admission.resting = false
	case Eased:
		m.states[e.State].admission.denied = false
	case Interrupt:
		m.interrupt()
	case Pause:
		m.pause(e.Reason)
	}
	m.settle()
}

// Take returns the pending output and clears it. Taking it after several events groups their writes.
func (m *Machine) Take() Output {
	out := m.out
	m.out = Output{}
	return out
}

// Result returns how the run ended, or "" while it has not.
func (m *Machine) Result() journal.Result {
	if slices.ContainsFunc(m.states, (*stateRun).unended) {
		return ""
	}
	return m.resultSoFar()
}

func (m *Machine) resultSoFar() journal.Result {
	stopped := slices.ContainsFunc(m.states, func(s *stateRun) bool { return s.result == journal.Stopped })
	switch {
	case m.aborting:
		return journal.Aborted
	case m.Refusing():
		return journal.Refused
	case m.failing():
		return journal.Failed
	case stopped && m.interrupted:
		return journal.Interrupted
	case stopped && m.paused:
		return journal.Paused
	case m.partial:
		return journal.Partial
	}
	return journal.OK
}

// Restored names the hosts on which a step has ended their preparation.
func (m *Machine) Restored() map[string]bool {
	restored := map[string]bool{}
	for _, s := range m.states {
		for _, t := range s.tasks {
			if t.steps != nil && t.anyStep(func(step *stepRun) bool { return step.is(state.Restores) && step.result.Succeeded() }) {
				restored[t.hostName()] = true
			}
		}
	}
	return restored
}

// failing reports whether a state has failed for good, though its hosts may still be in flight.
func (m *Machine) failing() bool {
	for _, s := range m.troubled {
		if !s.Optional && (s.result == journal.Failed || s.result == "" && s.pastFailureLimit()) {
			return true
		}
	}
	return false
}

func (m *Machine) noteTrouble(s *stateRun) {
	if !s.Optional && !s.troubled {
		s.troubled, m.troubled = true, append(m.troubled, s)
	}
}

func (m *Machine) interrupt() {
	if m.interrupted || m.aborting {
		return
	}
	m.emit(journal.Record{Event: journal.RunInterrupting})
	for _, s := range m.states {
		for _, t := range s.tasks {
			if t.phase == active && t.verdict == "" && (s.Precheck || t.canBackOut()) {
				m.stop(t, t.busy.is(state.Looks|state.Prepares) || t.onlyWatches(t.busy))
			}
		}
	}
}

// settle moves every state on until nothing more follows without a new event.
func (m *Machine) settle() {
	for {
		before := len(m.out.Records)
		for _, s := range m.states {
			if !s.onlyAwaitsAnswers() {
				m.advanceState(s)
			}
		}
		if len(m.out.Records) == before {
			return
		}
	}
}

func (m *Machine) task(id TaskID) *task { return m.states[id.State].tasks[id.Task] }

func (m *Machine) emit(record journal.Record) {
	m.apply(record)
	m.out.Records = append(m.out.Records, record)
}

func (m *Machine) do(effect Effect) {
	switch effect.(type) {
	case Apply, Release:
		m.out.Durable = true
	}
	m.out.Effects = append(m.out.Effects, effect)
}
