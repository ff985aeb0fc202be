package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

type phase int

const (
	waiting phase = iota
	active
	ended
	leftOut
)

// A task is one state's progress on one host.
type task struct {
	*plan.Task
	id        TaskID
	state     *stateRun
	partition *partitionRun

	phase phase
	// steps covers Steps, Cleanup and then Recover. It is nil until the task first starts.
	steps []stepRun
	// verdict is Failed or Stopped once the steps will not all be done.
	verdict journal.Result
	changed bool
	held    bool
	canary  bool
	// recovering says that its recovery has begun.
	recovering bool
	// departed says that its host has left the cluster, and the task was given up for that.
	departed bool

	// busy is the step that has an effect under way. It is lost in a crash.
	busy *stepRun
}

type stepRun struct {
	*plan.Step
	index int
	// result is empty until the step has ended.
	result journal.Result

	// checked says that memo stands, so the next attempt goes straight to Apply.
	checked bool
	memo    state.Memo
	// attempt numbers the latest attempt; tries counts those that failed since the last resume.
	attempt, tries int
	// open says that the attempt's intent is recorded, and that it may still be running.
	open bool
	// begun says that some attempt may have had an effect; begunBefore, that one before the latest may.
	begun, begunBefore bool
	unknown            bool
	// guardsAsked says that the guards have had their one say on an unknown outcome.
	guardsAsked bool
	// changed says that the step has changed the host, even if a resume has had it checked again since.
	changed bool
	// unfit says that the step found the host at fault in service, and took it out again.
	unfit bool
	// release is how taking the step back ended, if that was tried: Stopped until it is known.
	release journal.Result
}

func (t *task) hostName() string {
	if t.Host == nil {
		return ""
	}
	return t.Host.Name
}

func (t *task) allocateSteps() {
	t.steps = make([]stepRun, 0, len(t.Steps)+len(t.Cleanup)+len(t.Recover))
	for _, list := range [][]*plan.Step{t.Steps, t.Cleanup, t.Recover} {
		for _, step := range list {
			t.steps = append(t.steps, stepRun{Step: step, index: len(t.steps)})
		}
	}
}

func (t *task) main() []stepRun    { return t.steps[:len(t.Steps)] }
func (t *task) cleanup() []stepRun { return t.steps[len(t.Steps):][:len(t.Cleanup)] }

func (t *task) isMain(step *stepRun) bool { return step.index < len(t.Steps) }

func firstUnended(steps []stepRun) *stepRun {
	for i := range steps {
		if steps[i].result == "" {
			return &steps[i]
		}
	}
	return nil
}

func (s *stepRun) is(trait state.Traits) bool { return s.Traits().Has(trait) }

// after reports whether a main step after step passes the test.
func (t *task) after(step *stepRun, test func(*stepRun) bool) bool {
	for i := step.index + 1; i < len(t.Steps); i++ {
		if test(&t.steps[i]) {
			return true
		}
	}
	return false
}

// inPlace reports whether step has prepared the host, and nothing has ended that since.
func (t *task) inPlace(step *stepRun) bool {
	made := step.begun || step.result == journal.OK
	return step.is(state.Prepares) && made && step.release != journal.OK && !t.after(step, func(later *stepRun) bool {
		return later.is(state.Restores) && (later.result == journal.OK || later.result == journal.Changed)
	})
}

// pinned reports whether step must stay in place because the host may be unfit for work.
func (t *task) pinned(step *stepRun) bool {
	return t.inPlace(step) && t.after(step, func(later *stepRun) bool { return later.is(state.Disrupts) && later.begun })
}

// triggered reports whether the step's onchanges, if it has one, lets it run.
func (t *task) triggered(step *stepRun) bool {
	return step.OnChanges == nil || slices.ContainsFunc(step.OnChanges, func(back int) bool { return t.steps[step.index-back].changed })
}

func (t *task) anyStep(test func(*stepRun) bool) bool {
	return t.after(&stepRun{index: -1}, test)
}

// canBackOut reports whether it is safer to stop here than to finish: the host is being prepared for
// a disruption that has not begun, is only being watched, or its steps have changed nothing and are waiting or failing.
func (t *task) canBackOut() bool {
	next := firstUnended(t.main())
	if next == nil || t.state.Last || next.is(state.Restores) || t.anyStep(t.pinned) {
		return false
	}
	idle := !t.changed && (next.is(state.Looks) || next.tries > 0)
	return idle || next.is(state.Prepares) || t.anyStep(t.inPlace) || t.onlyWatches(next)
}

// onlyWatches reports whether step judges a host that is back in service, which may take hours.
func (t *task) onlyWatches(step *stepRun) bool {
	return step.is(state.Validates) && t.anyStep(func(earlier *stepRun) bool { return earlier.index < step.index && earlier.is(state.Restores) })
}

// nextRelease returns the latest step that should be taken back and has not been, or nil.
func (t *task) nextRelease() *stepRun {
	for i := len(t.Steps) - 1; i >= 0; i-- {
		step := &t.steps[i]
		if _, ok := step.State.(state.Releaser); !ok || !step.begun || step.release == journal.OK || step.release == journal.Failed {
			continue
		}
		if !step.is(state.Prepares) || t.inPlace(step) && !t.pinned(step) {
			return step
		}
	}
	return nil
}

// outOfService reports whether a task that will not finish leaves its host unable to do its share.
func (t *task) outOfService() bool {
	if t.recovering {
		return !t.recovered()
	}
	return t.anyStep(func(step *stepRun) bool {
		return t.pinned(step) || step.unfit ||
			step.is(state.Prepares) && step.release == journal.Failed ||
			step.is(state.Halts) && step.begun && !step.result.Succeeded()
	})
}

func (t *task) record(event journal.Event) journal.Record {
	return journal.Record{Event: event, State: t.state.Name, Host: t.hostName()}
}

func (t *task) stepRecord(event journal.Event, step *stepRun) journal.Record {
	record := t.record(event)
	record.Step, record.Name, record.Attempt = step.index+1, step.Name, step.attempt
	if event == journal.StepReleasing || event == journal.StepReleased {
		record.Name = "undo " + step.Name
	}
	return record
}
