package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// reopen applies run.resumed: all that did not succeed is to be done after all.
func (m *Machine) reopen() {
	seen := m.finished
	m.interrupted, m.paused, m.finished = false, false, false
	retried := map[*stateRun]bool{}
	isRetried := func(s *stateRun) bool { return retried[s] }
	for _, s := range m.states {
		s.stale, s.handler = s.result.Succeeded() && s.isHealthCheck(), false
		switch {
		case s.Optional && s.result == journal.Failed:
		case !s.result.Succeeded():
			retried[s] = !s.Precheck
			s.reopen(seen)
		case m.anyOf(slices.Concat(s.Require, s.OnFail, s.After), isRetried) && !s.halts():
			// It followed a failure, and is due again after whatever comes of the new try.
			retried[s] = true
			s.forget()
		}
	}
}

// reopen is told whether the operator has seen the run end.
func (s *stateRun) reopen(seen bool) {
	s.result = ""
	if !s.Optional {
		s.failures, s.canaryDied = 0, false
	}
	for _, t := range slices.Backward(s.tasks) {
		if t.steps == nil || t.phase == leftOut || t.departed || s.Optional && t.verdict == journal.Failed {
			continue
		}
		if t.phase == ended && t.verdict == "" {
			continue
		}
		if t.recovering {
			t.reopenRecovery(seen)
			continue
		}
		t.rewind()
		switch {
		case t.phase == ended && t.held:
			t.phase, t.held = active, false
			s.inFlight = append(s.inFlight, t)
		case t.phase == ended:
			t.phase = waiting
			t.partition.waiting = slices.Insert(t.partition.waiting, 0, t)
		}
	}
	s.catchingUp = len(s.inFlight) > 0
	s.running = s.catchingUp || !s.Optional && s.failures > 0
}

// rewind marks the steps that a resumed task must still do, or do again.
func (t *task) rewind() {
	cleanedUp := slices.ContainsFunc(t.cleanup(), func(step stepRun) bool { return step.attempt > 0 })
	unfinished := slices.ContainsFunc(t.main(), func(step stepRun) bool { return step.result == "" || step.needsRepeat() })
	if cleanedUp && unfinished {
		t.rewindCleanup()
	}
	t.repeatFailed(t.steps)
	repeatProof(t.main())
	for i := range t.main() {
		if step := &t.steps[i]; t.mayHaveLapsed(step) {
			step.startOver()
		}
		t.steps[i].release = ""
	}
	t.verdict = ""
}

func (t *task) repeatFailed(steps []stepRun) {
	for i := range steps {
		step := &steps[i]
		step.tries, step.guardsAsked = 0, false
		if step.needsRepeat() {
			step.result, step.unknown = "", false
			for j := range step.Covers {
				t.steps[step.index+1+j].result = ""
			}
		}
	}
}

func (s *stepRun) needsRepeat() bool {
	return s.result == journal.Stopped || s.result == journal.Failed && !s.Optional
}

// rewindCleanup makes the clean-up run again at the task's real end. If the host was never
// disrupted, the steps that led up to its preparation run again too: the clean-up has undone them.
func (t *task) rewindCleanup() {
	for i := range t.cleanup() {
		t.cleanup()[i].startOver()
	}
	first := slices.IndexFunc(t.main(), func(step stepRun) bool { return step.is(state.Prepares) })
	if first < 0 || t.after(&t.steps[first], func(later *stepRun) bool { return later.is(state.Disrupts) && later.begun }) {
		return
	}
	for i := range first {
		if step := &t.steps[i]; step.result.Succeeded() && !step.is(state.Halts) {
			step.startOver()
		}
	}
}

// mayHaveLapsed reports whether a step must be checked again: it was taken back, or it is a preparation
// that someone may have undone while the run was down, and there is disruption still to come.
func (t *task) mayHaveLapsed(step *stepRun) bool {
	if !step.is(state.Prepares) {
		return step.release != "" && step.result.Succeeded()
	}
	if step.result == journal.Skipped {
		return false
	}
	for _, later := range t.main()[step.index+1:] {
		switch {
		case later.is(state.Restores):
			return step.release != "" && later.attempt == 0
		case later.is(state.Disrupts) && later.result == "":
			return true
		}
	}
	return step.release != ""
}

// startOver makes the step run again from its Check.
func (s *stepRun) startOver() { s.result, s.checked, s.open = "", false, false }

// forget makes a state that has succeeded run again.
func (s *stateRun) forget() {
	s.stale, s.result = false, ""
	for _, t := range s.tasks {
		if t.phase != ended {
			continue
		}
		t.startAfresh()
		t.partition.waiting = append(t.partition.waiting, t)
	}
}

// startAfresh keeps only the numbers of the attempts, which name their receipts.
func (t *task) startAfresh() {
	for i, step := range t.steps {
		t.steps[i] = stepRun{Step: step.Step, index: i, attempt: step.attempt}
	}
	t.phase, t.verdict, t.recovering = waiting, "", false
}

// halts reports whether running the state again could reboot a host twice.
func (s *stateRun) halts() bool {
	return slices.ContainsFunc(s.tasks, func(t *task) bool {
		return slices.ContainsFunc(t.Steps, func(step *plan.Step) bool { return step.Traits().Has(state.Halts) })
	})
}
