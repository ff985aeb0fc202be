package sched

import (
	"errors"

	"orchd/engine/journal"
	"orchd/engine/state"
)

func (m *Machine) startTask(t *task) {
	m.emit(t.record(journal.HostStarted))
	m.advanceTask(t)
}

// stop makes a task give up its remaining steps. Its releases and clean-up still run.
// The attempt that is under way is cut short only if atOnce, since that kills a script.
func (m *Machine) stop(t *task, atOnce bool) {
	if t.verdict != "" || firstUnended(t.main()) == nil {
		return
	}
	m.emit(t.record(journal.HostStopping))
	if t.busy != nil {
		m.do(Cancel{ID: t.id, PauseOnly: !atOnce})
	} else {
		m.advanceTask(t)
	}
}

// advanceTask gives an idle task its next effect: its steps, then on failure its releases and its recovery, then its clean-up.
func (m *Machine) advanceTask(t *task) {
	if m.interrupted && t.verdict == "" && t.canBackOut() {
		m.stop(t, false)
		return
	}
	if t.verdict == "" {
		if step := firstUnended(t.main()); step != nil {
			m.attempt(t, step)
			return
		}
	} else if step := t.nextRelease(); step != nil {
		record := t.stepRecord(journal.StepReleasing, step)
		m.emit(record)
		m.do(Release{m.work(t, step, record)})
		return
	} else if step := t.nextRecovery(); step != nil && !m.aborting {
		m.attempt(t, step)
		return
	}
	if step := firstUnended(t.cleanup()); step != nil {
		m.attempt(t, step)
		return
	}
	m.finishTask(t)
}

func (m *Machine) finishTask(t *task) {
	record := t.record(journal.HostFinished)
	switch {
	case t.departed:
		record.Result = journal.Stopped
	case t.verdict != "":
		record.Result, record.Held, record.Recovered = t.verdict, t.outOfService(), t.recovered()
	case t.changed:
		record.Result = journal.Changed
	default:
		record.Result = journal.OK
	}
	m.emit(record)
	m.slotFreed(t.state)
}

// attempt starts the next attempt at a step, or takes up the one that a crash left open.
func (m *Machine) attempt(t *task, step *stepRun) {
	if !t.triggered(step) {
		record := t.stepRecord(journal.StepFinished, step)
		record.Result, record.Note = journal.Skipped, "nothing changed"
		m.emit(record)
		m.advanceTask(t)
		return
	}
	resumed := step.open
	record := t.stepRecord(journal.StepStarted, step)
	if step.checked {
		record.Event, record.Memo = journal.StepApplying, step.memo
	}
	if !resumed {
		record.Attempt++
	}
	m.emit(record)
	work := m.work(t, step, record)
	work.Retry = step.tries > 0
	if step.checked {
		m.do(Apply{Work: work, Repeat: step.begunBefore, Resumed: resumed})
	} else {
		m.do(Check{work})
	}
}

func (m *Machine) work(t *task, step *stepRun, record journal.Record) Work {
	t.busy = step
	record.Event, record.Memo = "", nil
	work := Work{ID: t.id, Task: t.Task, Step: step.Step, Where: record, Memo: step.memo, Canary: t.canary, Recovery: t.isRecovery(step)}
	work.Cleanup = !work.Recovery && (!t.isMain(step) || t.verdict != "")
	if t.state.Last {
		work.Cleanup, work.Ending = true, m.resultSoFar()
	}
	return work
}

// answered returns the step whose effect has just been answered.
func (t *task) answered() *stepRun {
	step := t.busy
	t.busy = nil
	return step
}

func (m *Machine) checked(t *task, e Checked) {
	step := t.answered()
	record := t.stepRecord(journal.StepFinished, step)
	record.Note = e.Verdict.Note
	switch {
	case e.Err != nil:
		remark := m.explainByDeparture(t, step, false, e.Departure)
		record = t.failure(step, record, e.Err)
		record.Error += remark
	case e.Skipped:
		record.Result = journal.Skipped
	case e.Verdict.Satisfied:
		record.Result = journal.OK
	case t.stopping(step):
		record.Result = journal.Stopped
	default:
		record.Event, record.Memo = journal.StepApplying, e.Verdict.Memo
		m.emit(record)
		m.do(Apply{Work: m.work(t, step, t.stepRecord("", step)), Repeat: step.begunBefore})
		return
	}
	m.emit(record)
	m.advanceTask(t)
}

func (m *Machine) applied(t *task, e Applied) {
	step := t.answered()
	record := t.stepRecord(journal.StepFinished, step)
	record.Note, record.Output = e.Outcome.Note, e.Outcome.Output
	switch {
	case e.Err != nil:
		record.Unknown = errors.Is(e.Err, state.ErrOutcomeUnknown)
		record.Unsettled = errors.Is(e.Err, state.ErrUnsettled)
		record.Untouched = errors.Is(e.Err, state.ErrRefused) && !step.begunBefore
		remark := m.explainByDeparture(t, step, record.Untouched, e.Departure)
		record = t.failure(step, record, e.Err)
		record.Error += remark
	case e.Outcome.Changed, e.Skipped && step.begunBefore:
		// A guard that is satisfied now, and was not at first, shows that an earlier attempt worked.
		record.Result = journal.Changed
	case e.Skipped:
		record.Result = journal.Skipped
	default:
		record.Result = journal.OK
	}
	m.emit(record)
	m.advanceTask(t)
}

// failure turns the record of an attempt into a retry, or into the step's end.
func (t *task) failure(step *stepRun, record journal.Record, err error) journal.Record {
	record.Error, record.Held = err.Error(), errors.Is(err, state.ErrUnfit)
	again := step.tries+1 < step.Retry.Attempts && !errors.Is(err, state.ErrPermanent) && !record.Unsettled && !record.Held
	if record.Unknown {
		again = step.Guards != nil && !step.guardsAsked
	}
	switch {
	case t.stopping(step):
		record.Result = journal.Stopped
	case again:
		record.Event = journal.StepRetrying
	default:
		record.Result, record.Optional = journal.Failed, step.Optional || t.state.Optional || t.departed
	}
	return record
}

func (t *task) stopping(step *stepRun) bool {
	return t.verdict == journal.Stopped && t.isMain(step)
}

func (m *Machine) released(t *task, e Released) {
	record := t.stepRecord(journal.StepReleased, t.answered())
	record.Result = journal.OK
	if e.Err != nil {
		record.Result, record.Error, record.Optional = journal.Failed, e.Err.Error(), t.departed
	}
	m.emit(record)
	m.advanceTask(t)
}
