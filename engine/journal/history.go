package journal

import (
	"slices"
	"time"

	"orchd/engine/state"
)

// A History is a run as people read it: its records folded by state, host and step.
// The zero value is ready for Add.
type History struct {
	Name string   `json:"orchestration"`
	Args []string `json:"args,omitempty"`
	Span
	// Error is why the run was refused or failed, where no step is to blame.
	Error    string `json:"error,omitempty"`
	Aborting bool   `json:"-"`
	// Pause is why the run is pausing or paused.
	Pause string `json:"pause,omitempty"`
	// Timeouts are the name=value arguments that its resumes were given, oldest first.
	Timeouts []string          `json:"timeouts,omitempty"`
	Planned  int               `json:"planned_tasks"`
	States   []*StateHistory   `json:"states"`
	LeftOut  []state.Exclusion `json:"left_out,omitempty"`
	Warnings []Notice          `json:"warnings,omitempty"`

	states map[string]*StateHistory
	tasks  map[[2]string]*TaskHistory
}

// A Span is when something ran and how it ended. Result is empty while it has not.
type Span struct {
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	Result   Result    `json:"result,omitempty"`
}

// A Notice is a warning, with the host that it is about if there is one.
type Notice struct {
	Host string `json:"host,omitempty"`
	Text string `json:"text"`
}

// A StateHistory is one state of a run.
type StateHistory struct {
	Name string `json:"name"`
	Span
	Waiting string         `json:"waiting,omitempty"`
	Error   string         `json:"error,omitempty"`
	Tasks   []*TaskHistory `json:"hosts,omitempty"`
}

// A TaskHistory is what one state did on one host.
type TaskHistory struct {
	State string `json:"-"`
	Host  string `json:"host,omitempty"`
	Span
	Held      bool `json:"held,omitempty"`
	Recovered bool `json:"recovered,omitempty"`
	// Steps is in the order of events, so a step that a resume took up again is in it twice.
	Steps []*StepHistory `json:"steps"`
}

// A StepHistory is one step on one host.
type StepHistory struct {
	Step int    `json:"step"`
	Name string `json:"name"`
	Span
	Attempt  int    `json:"attempt,omitempty"`
	Waiting  string `json:"waiting,omitempty"`
	Note     string `json:"note,omitempty"`
	Output   string `json:"output,omitempty"`
	Error    string `json:"error,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	Unknown  bool   `json:"unknown,omitempty"`
	// Superseded says that a resume took the step up again.
	Superseded bool `json:"superseded,omitempty"`
}

// Tasks returns every task that has started, state by state.
func (h *History) Tasks() []*TaskHistory {
	var tasks []*TaskHistory
	for _, s := range h.States {
		tasks = append(tasks, s.Tasks...)
	}
	return tasks
}

// Task returns what a state did on a host, or nil if it has not started there.
func (h *History) Task(state, host string) *TaskHistory { return h.tasks[[2]string{state, host}] }

// Current returns the step that is running, or nil.
func (t *TaskHistory) Current() *StepHistory {
	if len(t.Steps) == 0 || t.Steps[len(t.Steps)-1].Result != "" {
		return nil
	}
	return t.Steps[len(t.Steps)-1]
}

// Failures returns the failed steps that no resume has taken up again.
func (t *TaskHistory) Failures() []*StepHistory {
	return slices.DeleteFunc(slices.Clone(t.Steps), func(s *StepHistory) bool { return s.Result != Failed || s.Superseded })
}
