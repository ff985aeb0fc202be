package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

type stateRun struct {
	*plan.State
	index      int
	tasks      []*task
	byHost     map[string]*task
	partitions []*partitionRun

	running bool
	// result is empty until the state has ended.
	result journal.Result
	// passed says that a pre-check has succeeded once. Its dependants do not wait while it is repeated.
	passed bool
	// stale says that a health check passed before the run was resumed, and must be repeated.
	stale bool
	// handler says that the state exists to follow a failure that has happened, and so runs
	// even while the run is stopping.
	handler bool
	// followsHandler says that the state requires one that may become a handler.
	followsHandler bool
	// catchingUp says that the state is finishing the hosts that were in flight when the run was resumed.
	catchingUp bool

	troubled bool
	inFlight []*task
	failures int
	// recovering counts the hosts in flight that have failed, and are being put right.
	recovering int
	// canaryDied stops the state whatever max_failures allows.
	canaryDied bool

	// The rest is lost in a crash.
	cooling   int
	admission admission
}

type partitionRun struct {
	*plan.Partition
	waiting   []*task
	succeeded int
	// These say that the run has had the pause that the plan asks for there.
	pausedAfterCanary, pausedAfter bool
}

func newStateRun(index int, s *plan.State) *stateRun {
	run := &stateRun{State: s, index: index, byHost: map[string]*task{}}
	for _, p := range s.Partitions {
		partition := &partitionRun{Partition: p}
		for _, planned := range p.Tasks {
			t := &task{Task: planned, id: TaskID{index, len(run.tasks)}, state: run, partition: partition}
			run.tasks = append(run.tasks, t)
			run.byHost[t.hostName()] = t
			partition.waiting = append(partition.waiting, t)
		}
		run.partitions = append(run.partitions, partition)
	}
	return run
}

// onlyAwaitsAnswers reports whether nothing that other states do can move s on. With thousands of states most are so.
func (s *stateRun) onlyAwaitsAnswers() bool {
	if s.Precheck || len(s.OnFail)+len(s.After) > 0 || s.followsHandler || len(s.tasks) != 1 {
		return false
	}
	return s.result != "" || len(s.inFlight) == 1
}

func (m *Machine) advanceState(s *stateRun) {
	s.handler = m.handlesFailure(s)
	if s.result == "" && !s.running {
		m.open(s)
	}
	if !s.running {
		return
	}
	if s.Precheck && m.failing() && (!m.thorough || s.pastFailureLimit()) {
		for _, t := range slices.Clone(s.inFlight) {
			m.stop(t, true)
		}
	}
	m.pauseWhereAsked(s)
	if m.mayStartHosts(s) && !s.catchingUp {
		m.fill(s)
	}
	switch {
	case len(s.inFlight) > 0:
	case s.current() == nil || !m.mayStartHosts(s) || s.choked():
		m.close(s)
	case s.catchingUp:
		// The resume may have reopened its requisites, so the other hosts wait for those afresh.
		s.running, s.catchingUp = false, false
		m.advanceState(s)
	}
}

// open starts or ends a pending state once all its requisites have ended.
func (m *Machine) open(s *stateRun) {
	for _, list := range [][]int{s.Require, s.OnChanges, s.OnFail, s.After} {
		if m.anyOf(list, func(r *stateRun) bool { return r.result == "" && !r.passed }) {
			return
		}
	}
	if s.First && m.tooEarlyForFirst(s) {
		return
	}
	unmet := func(r *stateRun) bool { return !r.counts() }
	changed := func(r *stateRun) bool { return r.changed() }
	failed := func(r *stateRun) bool { return r.result == journal.Failed }
	stopped := func(r *stateRun) bool { return r.result == journal.Stopped }

	record := journal.Record{Event: journal.StateFinished, State: s.Name, Result: journal.Stopped}
	switch untriggered := len(s.OnFail) > 0 && !m.anyOf(s.OnFail, failed); {
	case m.anyOf(s.Require, unmet), m.anyOf(s.OnChanges, unmet), untriggered && m.anyOf(s.OnFail, stopped):
	case untriggered:
		record.Result, record.Note = journal.Skipped, "nothing failed"
	case len(s.OnChanges) > 0 && !m.anyOf(s.OnChanges, changed):
		record.Result, record.Note = journal.Skipped, "nothing changed"
	case len(s.tasks) == 0, s.First && !m.workDue && m.mayStartHosts(s), s.Last && !m.touched:
		record.Result, record.Note = journal.OK, "nothing to do"
	case m.mayStartHosts(s):
		record = journal.Record{Event: journal.StateStarted, State: s.Name}
	}
	m.emit(record)
}

func (m *Machine) close(s *stateRun) {
	record := journal.Record{Event: journal.StateFinished, State: s.Name, Result: journal.OK}
	unfinished := slices.ContainsFunc(s.tasks, func(t *task) bool { return t.phase == waiting || t.verdict == journal.Stopped })
	switch {
	case s.Optional && unfinished && !s.pastFailureLimit() && !m.mayStartHosts(s):
		record.Result = journal.Stopped
	case s.admission.err != nil:
		record.Result, record.Error = journal.Failed, s.admission.err.Error()
	case s.failures > 0:
		record.Result = journal.Failed
	case unfinished:
		record.Result = journal.Stopped
	case s.changed():
		record.Result = journal.Changed
	}
	record.Optional = s.Optional && record.Result == journal.Failed
	m.emit(record)
}

func (m *Machine) mayStartHosts(s *stateRun) bool {
	if s.Last {
		return !s.pastFailureLimit()
	}
	if m.interrupted || m.aborting || s.pastFailureLimit() || !s.Precheck && (m.paused || m.firstFailed()) {
		return false
	}
	return !m.failing() || s.handler || m.thorough && s.Precheck
}

// handlesFailure reports whether s is a handler. Its requisites must have been asked first.
func (m *Machine) handlesFailure(s *stateRun) bool {
	return m.anyOf(s.OnFail, func(r *stateRun) bool { return r.result == journal.Failed }) ||
		m.anyOf(s.After, func(r *stateRun) bool { return r.result != "" && !r.counts() }) ||
		m.anyOf(s.Require, func(r *stateRun) bool { return r.handler })
}

func (m *Machine) anyOf(indexes []int, test func(*stateRun) bool) bool {
	return slices.ContainsFunc(indexes, func(i int) bool { return test(m.states[i]) })
}

// counts reports whether the state satisfies a require.
func (s *stateRun) counts() bool {
	return s.passed || s.result.Succeeded() || s.Optional && s.result == journal.Failed
}

func (s *stateRun) unended() bool { return s.result == "" }

func (s *stateRun) changed() bool {
	return slices.ContainsFunc(s.tasks, func(t *task) bool { return t.changed })
}

func (s *stateRun) pastFailureLimit() bool {
	return s.admission.err != nil || s.canaryDied || !s.Optional && s.failures+s.recovering > s.MaxFailures
}

// isHealthCheck reports whether s is a pre-check that only looks at the cluster's health.
func (s *stateRun) isHealthCheck() bool {
	for _, t := range s.tasks {
		for _, step := range t.Steps {
			if !step.Traits().Has(state.Health) {
				return false
			}
		}
	}
	return s.Precheck && len(s.tasks) > 0
}
