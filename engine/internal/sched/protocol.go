package sched

import (
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// Output is what the machine wants done. The records must be appended first, and be on disk
// before any effect starts if Durable is set.
type Output struct {
	Records []journal.Record
	Effects []Effect
	Durable bool
}

// A TaskID is a task's place in the plan: its state's index, and its index among that state's tasks.
type TaskID struct{ State, Task int }

// An Effect is work for the driver. Each but Cancel is answered by exactly one Event.
type Effect interface{ effect() }

// Work is what Check, Apply and Release have in common. A task has at most one of them under way.
type Work struct {
	ID   TaskID
	Task *plan.Task
	Step *plan.Step
	// Where identifies the step in records.
	Where journal.Record
	// Cleanup says that neither the task's own timeout nor a doubt about the lock holds the work up.
	Cleanup bool
	// Recovery says that the step puts a failed host right, so the task's own timeout no longer applies.
	Recovery bool
	// Canary says that the host goes alone, to prove the steps.
	Canary bool
	// Retry says that the step's retry interval must pass first.
	Retry bool
	Memo  state.Memo
	// Ending is how the run is ending, in a last state.
	Ending journal.Result
}

// Check asks for a step's guards and its Check. It is answered by Checked.
type Check struct{ Work }

// Apply asks for one attempt at a step. It is answered by Applied.
type Apply struct {
	Work
	// Repeat says that an earlier attempt may have had an effect.
	Repeat bool
	// Resumed says that this very attempt was under way when the run was killed.
	Resumed bool
}

// Release asks to take back a step. It is answered by Released.
type Release struct{ Work }

// Cancel asks to cut short the task's Check or Apply, which still answers.
type Cancel struct {
	ID TaskID
	// PauseOnly spares an attempt that is past its retry interval.
	PauseOnly bool
}

// Admit asks a state's policies which hosts may start. It is answered by Ruled.
type Admit struct {
	State             int
	Waiting, InFlight []*state.Host
	Free, Succeeded   int
	Auto, Canary      bool
	LeftOut           []string
}

// Sleep asks for Then to be handled after a while.
type Sleep struct {
	For  time.Duration
	Then Event
}

func (Check) effect()   {}
func (Apply) effect()   {}
func (Release) effect() {}
func (Cancel) effect()  {}
func (Admit) effect()   {}
func (Sleep) effect()   {}

// An Event is something that happened outside the machine.
type Event interface{ event() }

// Checked answers Check. Skipped says that a guard spoke against the step.
type Checked struct {
	ID      TaskID
	Skipped bool
	Verdict state.Verdict
	Err     error
	// Departure, beside an error, says why the host is no longer part of the cluster.
	Departure string
}

// Applied answers Apply. Skipped says that a guard, asked again, spoke against another attempt.
type Applied struct {
	ID      TaskID
	Skipped bool
	Outcome state.Outcome
	Err     error
	// Departure is as in Checked.
	Departure string
}

// Released answers Release.
type Released struct {
	ID  TaskID
	Err error
}

// Ruled answers Admit.
type Ruled struct {
	State  int
	Ruling state.Ruling
	// Belated says that the hosts have waited so long that the health checks no longer count.
	Belated bool
	Err     error
}

// Eased says that a state's policies are worth asking again before their pause is over.
type Eased struct{ State int }

// Interrupt is the operator's request to stop at a safe point.
type Interrupt struct{}

// Pause is the operator's request to start no further host.
type Pause struct{ Reason string }

type (
	slotCooled struct{ state int }
	askAgain   struct{ state int }
	rested     struct{ state int }
)

func (Checked) event()    {}
func (Applied) event()    {}
func (Released) event()   {}
func (Ruled) event()      {}
func (Eased) event()      {}
func (Interrupt) event()  {}
func (Pause) event()      {}
func (slotCooled) event() {}
func (askAgain) event()   {}
func (rested) event()     {}
