package journal

import (
	"slices"

	"orchd/engine/state"
)

// Fold returns the history that the records tell.
func Fold(records []Record) *History {
	history := &History{}
	for _, record := range records {
		history.Add(record)
	}
	return history
}

// Add folds in the next record.
func (h *History) Add(r Record) {
	switch r.Event {
	case RunStarted:
		h.Name, h.Args, h.Planned = r.Name, r.Args, r.Tasks
		h.begin(r)
	case RunResumed, RunAborting:
		h.Aborting = r.Event == RunAborting
		h.Error, h.Pause, h.Timeouts = "", "", append(h.Timeouts, r.Args...)
		h.begin(r)
	case RunPausing:
		h.Pause = r.Note
	case RunFinished:
		h.Error = r.Error
		h.end(r)
	case HostLeftOut:
		h.LeftOut = append(h.LeftOut, state.Exclusion{Host: r.Host, Reason: r.Note})
		if r.Result == Stopped {
			h.forgive(r.Host)
		}
	case Warning:
		if notice := (Notice{Host: r.Host, Text: r.Note}); !slices.Contains(h.Warnings, notice) {
			h.Warnings = append(h.Warnings, notice)
		}
	case StateStarted:
		h.state(r).begin(r)
	case StateWaiting:
		h.state(r).Waiting = r.Note
	case StateFinished:
		s := h.state(r)
		s.Waiting, s.Error = "", r.Error
		s.end(r)
	case HostStarted:
		h.state(r).Waiting = ""
		h.task(r).begin(r)
	case HostFinished:
		h.task(r).Held, h.task(r).Recovered = r.Held, r.Recovered
		h.task(r).end(r)
	case StepWaiting:
		if step := h.task(r).Current(); step != nil && step.Step == r.Step {
			step.Waiting = r.Note
		}
	case StepStarted, StepApplying, StepRetrying, StepFinished, StepReleasing, StepReleased:
		h.addStep(r)
	}
}

// forgive sets aside the failures of a host that has left the cluster.
func (h *History) forgive(host string) {
	for _, s := range h.States {
		if task := h.Task(s.Name, host); task != nil && task.Result == Failed {
			task.Result, task.Held = Stopped, false
			for _, step := range task.Failures() {
				step.Superseded = true
			}
		}
	}
}

func (h *History) addStep(r Record) {
	task := h.task(r)
	// A resume continues a failed host without starting it anew.
	task.begin(r)
	h.state(r).begin(r)
	step := task.step(r)
	step.Attempt = max(step.Attempt, r.Attempt)
	switch r.Event {
	case StepRetrying:
		step.Waiting = "another attempt, after: " + r.Error
	case StepFinished, StepReleased:
		step.Waiting, step.Note, step.Output, step.Error = "", r.Note, r.Output, r.Error
		step.Optional, step.Unknown = r.Optional, r.Unknown
		step.end(r)
	}
}

func (t *TaskHistory) step(r Record) *StepHistory {
	current := t.Current()
	if current != nil && current.Step == r.Step {
		return current
	}
	if current != nil {
		current.Waiting = ""
		current.end(Record{Time: r.Time, Result: Stopped})
	}
	for _, earlier := range t.Steps {
		earlier.Superseded = earlier.Superseded || earlier.Step == r.Step && earlier.Name == r.Name
	}
	step := &StepHistory{Step: r.Step, Name: r.Name, Span: Span{Started: r.Time}}
	t.Steps = append(t.Steps, step)
	return step
}

func (h *History) state(r Record) *StateHistory {
	if s := h.states[r.State]; s != nil {
		return s
	}
	if h.states == nil {
		h.states = map[string]*StateHistory{}
	}
	s := &StateHistory{Name: r.State}
	h.states[r.State], h.States = s, append(h.States, s)
	return s
}

func (h *History) task(r Record) *TaskHistory {
	if task := h.Task(r.State, r.Host); task != nil {
		return task
	}
	if h.tasks == nil {
		h.tasks = map[[2]string]*TaskHistory{}
	}
	task := &TaskHistory{State: r.State, Host: r.Host}
	h.tasks[[2]string{r.State, r.Host}] = task
	s := h.state(r)
	s.Tasks = append(s.Tasks, task)
	return task
}

func (s *Span) begin(r Record) {
	if s.Started.IsZero() {
		*s = Span{Started: r.Time}
	} else {
		*s = Span{Started: s.Started}
	}
}

func (s *Span) end(r Record) { s.Finished, s.Result = r.Time, r.Result }
