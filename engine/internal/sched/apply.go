package sched

import (
	"slices"

	"orchd/engine/journal"
)

// apply is the only place where state that must survive a crash changes.
func (m *Machine) apply(r journal.Record) {
	s := m.byName[r.State]
	if s != nil && r.Result == journal.Failed {
		m.noteTrouble(s)
	}
	switch r.Event {
	case journal.RunResumed:
		m.reopen()
	case journal.RunInterrupting:
		m.interrupted = true
	case journal.RunPausing:
		m.notePause(r)
	case journal.RunFinished:
		m.finished = true
	case journal.RunRechecking:
		for _, check := range m.states {
			check.stale = check.result.Succeeded() && check.isHealthCheck()
		}
	case journal.RunAborting:
		m.aborting = true
	case journal.HostLeftOut:
		m.partial = true
		// The plan has already dropped the hosts that it leaves out; they name no state.
		if s != nil {
			m.leaveOut(r.Host)
		} else if r.Result == journal.Stopped {
			m.applyDeparture(r.Host)
		}
	case journal.StateStarted:
		if s.stale {
			s.forget()
		}
		s.running, s.catchingUp = true, false
	case journal.StateFinished:
		s.running, s.catchingUp, s.result = false, false, r.Result
		s.passed = s.passed || s.Precheck && s.counts()
		// A resume took up its script, and the work that it followed, at once. It is due again at the real end.
		if s.Last && r.Result.Succeeded() && m.anyOf(s.After, (*stateRun).unended) {
			s.forget()
		}
	case journal.HostStarted:
		m.touched = m.touched || !s.Precheck
		s.byHost[r.Host].start()
	case journal.HostStopping:
		s.byHost[r.Host].verdict = journal.Stopped
	case journal.HostFinished:
		s.byHost[r.Host].finish(r)
	case journal.StepStarted, journal.StepApplying, journal.StepRetrying, journal.StepFinished, journal.StepReleasing, journal.StepReleased:
		t := s.byHost[r.Host]
		t.applyStep(&t.steps[r.Step-1], r)
	}
}

func (m *Machine) leaveOut(host string) {
	m.excluded = append(m.excluded, host)
	for _, s := range m.states {
		if t := s.byHost[host]; t != nil && t.phase == waiting && !s.Precheck {
			t.partition.waiting = without(t.partition.waiting, t)
			t.phase = leftOut
		}
	}
}

func (t *task) start() {
	t.phase, t.canary = active, t.partition.onCanary()
	t.partition.waiting = without(t.partition.waiting, t)
	t.state.inFlight = append(t.state.inFlight, t)
	if t.steps == nil {
		t.allocateSteps()
	}
}

func (t *task) finish(r journal.Record) {
	t.phase, t.held = ended, r.Held
	t.changed = t.changed || r.Result == journal.Changed
	t.state.inFlight = without(t.state.inFlight, t)
	if t.recovering {
		t.state.recovering--
	}
	switch {
	case t.departed:
		t.phase, t.verdict = leftOut, ""
	case r.Result.Succeeded():
		t.partition.succeeded++
	case r.Result == journal.Failed:
		t.state.failures++
		t.state.canaryDied = t.state.canaryDied || t.partition.onCanary()
	}
}

func (t *task) applyStep(step *stepRun, r journal.Record) {
	if t.isRecovery(step) {
		t.beginRecovery()
	}
	switch r.Event {
	case journal.StepStarted:
		step.attempt = r.Attempt
	case journal.StepApplying:
		step.attempt, step.memo, step.checked, step.open = r.Attempt, r.Memo, true, true
		step.begunBefore, step.begun, step.release = step.begun, true, ""
	case journal.StepRetrying:
		step.endAttempt(r)
		if r.Unknown {
			step.guardsAsked = true
		} else {
			step.tries++
		}
	case journal.StepFinished:
		step.endAttempt(r)
		step.unfit = r.Held
		t.finishStep(step, r.Result)
	case journal.StepReleasing:
		step.release = journal.Stopped
	case journal.StepReleased:
		step.release = r.Result
	}
}

func (s *stepRun) endAttempt(r journal.Record) {
	s.open, s.unknown = r.Unsettled, r.Unknown
	if r.Untouched {
		s.begun, s.checked = false, false
	}
}

func (t *task) finishStep(step *stepRun, result journal.Result) {
	step.result = result
	// A step that was begun and then skipped was taken as done by the operator.
	step.changed = step.changed || result == journal.Changed || result == journal.Skipped && step.begun
	switch {
	case result == journal.Changed && t.isMain(step):
		t.changed = true
	case result == journal.Failed && !step.Optional && !t.departed:
		t.verdict = journal.Failed
	}
	// A gate that could not be read lets nothing through, even in clean-up, which otherwise goes on.
	if result == journal.Skipped || result == journal.Failed {
		for i := range step.Covers {
			t.steps[step.index+1+i].result = journal.Skipped
		}
	}
}

func without(tasks []*task, t *task) []*task {
	i := slices.Index(tasks, t)
	if i == 0 {
		return tasks[1:]
	}
	return slices.Delete(tasks, i, i+1)
}
