// Package journal keeps the history of a run: an append-only file of records, from which the
// scheduler recovers its state and `orchd show` its picture.
package journal

import (
	"time"

	"orchd/engine/state"
)

// A Record is one fact about a run. Its JSON form is both the stored format and the event
// that `orchd run -o json` prints, so fields may be added but never changed.
type Record struct {
	Seq   int       `json:"seq"`
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`

	State string `json:"state,omitempty"`
	Host  string `json:"host,omitempty"`
	// Step counts from 1, through a host's steps, its clean-up steps and then those of its recovery.
	Step int `json:"step,omitempty"`
	// Name is the step's, or in run.started the orchestration's.
	Name string `json:"name,omitempty"`
	// Attempt counts from 1 and never goes back, even across resumes.
	Attempt int `json:"attempt,omitempty"`

	Result Result     `json:"result,omitempty"`
	Note   string     `json:"note,omitempty"`
	Output string     `json:"output,omitempty"`
	Error  string     `json:"error,omitempty"`
	Memo   state.Memo `json:"memo,omitempty"`

	// Optional marks a failure that stops nothing.
	Optional bool `json:"optional,omitempty"`
	// Unknown marks a failed attempt of which nobody can tell whether it had its effect.
	Unknown bool `json:"unknown,omitempty"`
	// Unsettled marks a failed attempt that may still be running, and that a resume takes up.
	Unsettled bool `json:"unsettled,omitempty"`
	// Untouched marks a failed attempt of a step that is known never to have had any effect.
	Untouched bool `json:"untouched,omitempty"`
	// Held marks a failed host that stays out of service, and so keeps its batch slot.
	// On a step, it says that the step has taken its host out of service again.
	Held bool `json:"held,omitempty"`
	// Recovered marks a failed host that its recovery steps have put right.
	Recovered bool `json:"recovered,omitempty"`

	// Args are the name=value arguments, in run.started and run.resumed.
	Args []string `json:"args,omitempty"`
	// Tasks is how many host.started records the whole plan would make, in run.started.
	Tasks int `json:"tasks,omitempty"`
}

// An Event says what a record is about.
type Event string

// The events. The host.* and step.* events of a state without a target have no host.
const (
	RunStarted      Event = "run.started"
	RunResumed      Event = "run.resumed"
	RunInterrupting Event = "run.interrupting"
	// RunPausing says that no further host starts. Its note says why.
	RunPausing Event = "run.pausing"
	// RunRechecking says that the health checks are repeated, because hosts have waited for long.
	RunRechecking Event = "run.rechecking"
	RunAborting   Event = "run.aborting"
	RunFinished   Event = "run.finished"

	StateStarted  Event = "state.started"
	StateWaiting  Event = "state.waiting"
	StateFinished Event = "state.finished"

	HostStarted  Event = "host.started"
	HostLeftOut  Event = "host.left_out"
	HostStopping Event = "host.stopping"
	HostFinished Event = "host.finished"

	StepStarted Event = "step.started"
	// StepApplying is the intent: it is on disk before the attempt begins.
	StepApplying  Event = "step.applying"
	StepWaiting   Event = "step.waiting"
	StepRetrying  Event = "step.retrying"
	StepFinished  Event = "step.finished"
	StepReleasing Event = "step.releasing"
	StepReleased  Event = "step.released"

	Warning Event = "warning"
)

// A Result is how a step, a host, a state or a run ended.
type Result string

// The results.
const (
	// OK means that there was nothing to change; of a run, that it did all it had to.
	OK      Result = "ok"
	Changed Result = "changed"
	// Skipped means that a guard, a requisite or the operator said not to.
	Skipped Result = "skipped"
	Failed  Result = "failed"
	// Stopped means that it was cut short, or never began, through no fault of its own.
	Stopped Result = "stopped"

	// Refused, Partial, Interrupted, Paused and Aborted are results of runs only.
	Refused     Result = "refused"
	Partial     Result = "partial"
	Interrupted Result = "interrupted"
	Paused      Result = "paused"
	Aborted     Result = "aborted"
)

// Succeeded reports whether a step, a host or a state needs no more work.
func (r Result) Succeeded() bool { return r == OK || r == Changed || r == Skipped }
