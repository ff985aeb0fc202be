// Package plan holds a compiled orchestration: every state, host and step, with every
// expression evaluated. A plan is immutable. It may hold secrets, so it is never stored.
package plan

import (
	"time"

	"orchd/engine/state"
)

// A Plan is a DAG of states.
type Plan struct {
	// Name is the orchestration's file name without folder or extension.
	Name        string
	Description string
	// Confirm, if set, is a question that the operator must answer even off a terminal.
	Confirm string
	// States is in an order in which each comes after its requisites.
	States []*State
	// LeftOut names the selected hosts that the plan passes by: down within max_down, or by leave_out.
	LeftOut []state.Exclusion
	// MaxDown is how many hosts max_down allows to be down.
	MaxDown int
	// InMaintenance holds the selected hosts that it passes by for that reason. They do not make the run partial.
	InMaintenance []*state.Host
	// Refusals are reasons not to start at all, such as too many hosts being down.
	Refusals []string
	// Hash covers all that decides what a run does, so that resume can tell it has the same plan.
	Hash string
}

// A State is a vertex of the DAG. States join as wholes, so hosts never have edges between them.
type State struct {
	Name     string
	Precheck bool
	// Optional says that a failure is listed and stops nothing.
	Optional bool
	// First says that the state runs just before the run's first work, and not at all without any.
	// Last says that it runs once the others have ended, however they did, if any work was begun.
	First, Last bool
	// The requisites, as indexes into Plan.States. Require includes every pre-check,
	// unless the state is one itself.
	Require, OnChanges, OnFail, After []int

	// Targeted is false for a state that runs once; it has at most one task, without a host.
	Targeted bool
	// Partitions roll one after another. None is empty; a state with nothing to do has none.
	Partitions  []*Partition
	MaxFailures int
	// Interval is the pause before a slot is used again.
	Interval time.Duration
	Admit    []Policy
	// Undetermined says that an offline plan cannot tell which hosts the state has.
	Undetermined bool
}

// A Policy is an admission policy with its arguments.
type Policy struct {
	Name string
	state.Policy
	Traits state.Traits
}

// A Partition is a set of hosts that share a sliding window.
type Partition struct {
	Name string
	// Batch is the width of the window, at least 1.
	Batch int
	// Auto says that Batch is only a ceiling, under which the state's Pacer decides.
	Auto bool
	// Canary is how many hosts must succeed, one at a time, before the window opens.
	Canary int
	// These pause the run when the canaries, or all hosts, are through.
	PauseAfterCanary, PauseAfter bool
	Tasks                        []*Task
}

// A Task is what one state does on one host.
type Task struct {
	// Host is nil in a state without a target.
	Host *state.Host
	// Steps is never empty. Tasks may share steps.
	Steps []*Step
	// Cleanup runs after Steps, however they end.
	Cleanup []*Step
	// Recover runs before Cleanup if Steps fail after one that disrupts has begun.
	Recover []*Step
	// Timeout bounds all of Steps together. Zero means no bound.
	Timeout time.Duration
}

// A Step is one use of a kind, or a gate: guards or an onchanges that stand for the next Covers steps.
type Step struct {
	// Name is for people: the step's own name or else its kind's, after the hook that it came from.
	Name string
	// Kind and State are nil in a gate. State is also nil where the arguments are undetermined.
	Kind  *state.Kind
	State state.State
	// Covers is how many of the following steps are skipped when a gate's guards say so.
	Covers int
	// OnChanges, unless it is nil, skips the step if none of these earlier ones changed anything.
	// Each is given by how far back it stands among the task's steps and clean-up steps.
	OnChanges []int
	// Guards is nil where there are none.
	Guards   *Guards
	Optional bool
	// Timeout bounds each attempt. Zero means no bound.
	Timeout time.Duration
	Retry   Retry
	// Undetermined says that an offline plan cannot tell whether or how the step runs.
	Undetermined bool
}

// Traits returns those of the step's kind; a gate has none.
func (s *Step) Traits() state.Traits {
	if s.Kind == nil {
		return 0
	}
	return s.Kind.Traits
}

// Guards skip a step when Creates exists, Unless succeeds or OnlyIf fails.
type Guards struct {
	Creates        string
	Unless, OnlyIf *Script
}

// A Script is shell text with its environment.
type Script struct {
	Text string
	Env  map[string]string
}

// Retry says how often a step is tried.
type Retry struct {
	// Attempts counts the first try, so it is at least 1.
	Attempts int
	// Interval is the pause between attempts, to which up to Splay is added at random.
	Interval, Splay time.Duration
	// Until, if set, must also succeed for an attempt to count.
	Until *Script
}
