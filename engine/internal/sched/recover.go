package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/state"
)

// A task's recovery is the steps that put its host right after a change has failed on it.

func (t *task) recovery() []stepRun { return t.steps[len(t.Steps)+len(t.Cleanup):] }

func (t *task) isRecovery(step *stepRun) bool { return step.index >= len(t.Steps)+len(t.Cleanup) }

// nextRecovery returns the step of the recovery that is due, or nil.
func (t *task) nextRecovery() *stepRun {
	disrupted := t.anyStep(func(step *stepRun) bool { return step.is(state.Disrupts) && step.begun })
	if t.verdict != journal.Failed || !disrupted || t.recoveryFailed() {
		return nil
	}
	return firstUnended(t.recovery())
}

func (t *task) recoveryFailed() bool {
	return slices.ContainsFunc(t.recovery(), func(step stepRun) bool { return step.needsRepeat() })
}

func (t *task) recovered() bool {
	return t.recovering && firstUnended(t.recovery()) == nil && !t.recoveryFailed()
}

// beginRecovery makes the failure count at once, so that no other host starts during a long recovery.
func (t *task) beginRecovery() {
	if !t.recovering {
		t.recovering = true
		t.state.recovering++
	}
}

// reopenRecovery prepares a resume for a task whose recovery has begun. What is half undone cannot
// go forward, so an unfinished recovery is finished. The host is tried again only if the operator
// has seen the run fail.
func (t *task) reopenRecovery(seen bool) {
	s := t.state
	switch {
	case t.phase == ended && t.recovered() && seen:
		t.startAfresh()
		t.partition.waiting = slices.Insert(t.partition.waiting, 0, t)
		return
	case t.phase == ended && t.recovered():
		s.failures++
		s.canaryDied = s.canaryDied || t.canary
		return
	case t.phase == ended:
		t.phase, t.held = active, false
		s.inFlight = append(s.inFlight, t)
		s.recovering++
		for i := range t.cleanup() {
			t.cleanup()[i].startOver()
		}
	}
	steps := t.recovery()
	t.repeatFailed(steps)
	repeatProof(steps)
	// Somebody may have lifted the cordon while the run was down.
	for i := range steps {
		toCome := func(later stepRun) bool { return later.is(state.Disrupts) && later.result == "" }
		if steps[i].is(state.Prepares) && steps[i].result != journal.Skipped && slices.ContainsFunc(steps[i+1:], toCome) {
			steps[i].startOver()
		}
	}
}

// repeatProof keeps a resumed run from putting a host back on old evidence: what looked at it after its
// change looks again. A host that was found unfit in service goes through all that followed its change.
func repeatProof(steps []stepRun) {
	unfit := slices.IndexFunc(steps, func(step stepRun) bool { return step.unfit })
	end := unfit
	if unfit < 0 {
		end = slices.IndexFunc(steps, func(step stepRun) bool { return step.is(state.Restores) && step.result == "" && !step.begun })
	}
	from := end
	for _, trait := range []state.Traits{state.Restores, state.Looks, state.Disrupts | state.Prepares} {
		for from >= 0 && !steps[from].is(trait) {
			from--
		}
	}
	if from < 0 && unfit < 0 {
		return
	}
	for i := from + 1; i <= end; i++ {
		step := &steps[i]
		if i == unfit || step.result != journal.Skipped && (step.is(state.Looks) || unfit >= 0 && !step.is(state.Disrupts)) {
			step.startOver()
		}
		step.unfit = false
	}
}
