package sched

import (
	"cmp"
	"errors"
	"fmt"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

// A Choice is the operator's answer to a step whose outcome is unknown.
type Choice int

// The choices.
const (
	Undecided Choice = iota
	Retry
	Skip
)

// ErrUndecided says that Resume needs a Choice.
var ErrUndecided = errors.New("its outcome is unknown")

// Restore returns the machine as it was when it emitted the last of the records.
func Restore(p *plan.Plan, records []journal.Record) (*Machine, error) {
	m := New(p)
	for _, r := range records {
		if !m.fits(r) {
			return nil, fmt.Errorf("record %d (%s) does not fit the plan", r.Seq, r.Event)
		}
		m.apply(r)
	}
	return m, nil
}

func (m *Machine) fits(r journal.Record) bool {
	s := m.byName[r.State]
	switch r.Event {
	case journal.StateStarted, journal.StateFinished:
		return s != nil
	case journal.HostStarted:
		return s != nil && s.byHost[r.Host] != nil && s.byHost[r.Host].phase == waiting
	case journal.HostStopping, journal.HostFinished:
		return s != nil && s.byHost[r.Host] != nil && s.byHost[r.Host].phase == active
	case journal.StepStarted, journal.StepApplying, journal.StepRetrying, journal.StepFinished, journal.StepReleasing, journal.StepReleased:
		return s != nil && s.byHost[r.Host] != nil && r.Step >= 1 && r.Step <= len(s.byHost[r.Host].steps)
	}
	return true
}

// Resume continues a restored run, and records the arguments that it was given. If it fails, nothing has changed.
func (m *Machine) Resume(choice Choice, args ...string) error {
	var skips []journal.Record
	for t, step := range m.unknownSteps {
		if choice == Undecided {
			return fmt.Errorf("%s on %s: %w", step.Name, cmp.Or(t.hostName(), "the admin node"), ErrUndecided)
		}
		if choice == Skip {
			record := t.stepRecord(journal.StepFinished, step)
			record.Result, record.Note = journal.Skipped, "the operator chose to skip it"
			skips = append(skips, record)
		}
	}
	// The skips go first: were a crash to keep only run.resumed, the steps would run again.
	for _, record := range skips {
		m.emit(record)
	}
	exclusionsLost := !m.partial
	m.dropDeparted()
	m.emit(journal.Record{Event: journal.RunResumed, Args: args})
	if exclusionsLost {
		m.recordPlannedExclusions()
	}
	m.catchUp()
	for _, t := range m.inFlight() {
		m.advanceTask(t)
	}
	m.settle()
	return nil
}

// Abort ends a restored run: hosts in flight give up their steps, release and clean up.
func (m *Machine) Abort() {
	m.emit(journal.Record{Event: journal.RunAborting})
	for _, t := range m.inFlight() {
		if t.verdict == "" && firstUnended(t.main()) != nil && !t.state.Last {
			m.emit(t.record(journal.HostStopping))
		}
		m.advanceTask(t)
	}
	m.settle()
}

func (m *Machine) inFlight() []*task {
	var tasks []*task
	for _, s := range m.states {
		tasks = append(tasks, s.inFlight...)
	}
	return tasks
}

// unknownSteps yields the steps with an unknown outcome that a resume would run again.
func (m *Machine) unknownSteps(yield func(*task, *stepRun) bool) {
	for _, s := range m.states {
		for _, t := range s.tasks {
			if t.departed || m.departed[t.hostName()] != "" {
				continue
			}
			for i := range t.steps {
				step := &t.steps[i]
				if step.unknown && step.result != "" && !step.Optional && !s.Optional && !yield(t, step) {
					return
				}
			}
		}
	}
}

// Unsettled returns the attempts whose end is not on record, so that their scripts may still be running.
func (m *Machine) Unsettled() []Work {
	var unsettled []Work
	for _, s := range m.states {
		for _, t := range s.tasks {
			for i := range t.steps {
				if step := &t.steps[i]; step.open || step.unknown {
					unsettled = append(unsettled, Work{ID: t.id, Task: t.Task, Step: step.Step, Where: t.stepRecord("", step), Memo: step.memo})
				}
			}
		}
	}
	return unsettled
}
