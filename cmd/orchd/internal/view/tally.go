package view

import (
	"cmp"
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A tally is how far a run has come. Pre-checks, skipped states and work that was left out do not count.
type tally struct {
	hosts, failed    int
	steps, stepsDone int
	// changed hosts have no work left; begun ones are in the middle of a state; the others with work left are toDo.
	changed, begun, toDo []string
	// changedThenLeftOut hosts were changed in one state, and left out of a later one.
	changedThenLeftOut []string
}

type hostProgress struct {
	changed, begun, toDo, failed bool
	// touched is false where the change was elsewhere, as a snapshot is.
	touched bool
}

// newTally takes a nil plan for one without work.
func newTally(p *plan.Plan, h *journal.History) (t tally) {
	if p == nil {
		return t
	}
	leftOut, skipped := map[string]bool{}, map[string]bool{}
	for _, exclusion := range h.LeftOut {
		leftOut[exclusion.Host] = true
	}
	for _, s := range h.States {
		skipped[s.Name] = s.Result == journal.Skipped
	}
	var names []string
	progress := map[string]*hostProgress{}
	for s, task := range p.Tasks {
		name := hostName(task)
		past := h.Task(s.Name, name)
		if s.Precheck || skipped[s.Name] || past == nil && (leftOut[name] || len(s.OnFail) > 0) {
			continue
		}
		past = cmp.Or(past, &journal.TaskHistory{})
		t.addSteps(task, past)
		if name == "" {
			continue
		}
		if progress[name] == nil {
			progress[name], names = &hostProgress{}, append(names, name)
		}
		progress[name].add(s, task, past)
	}
	for _, name := range names {
		if host := progress[name]; !leftOut[name] || host.begun {
			t.addHost(name, host)
		} else if host.touched {
			t.changedThenLeftOut = append(t.changedThenLeftOut, name)
		}
	}
	return t
}

func hostName(task *plan.Task) string {
	if task.Host == nil {
		return ""
	}
	return task.Host.Name
}

func (t *tally) addSteps(task *plan.Task, past *journal.TaskHistory) {
	t.steps += len(task.Steps)
	if past.Result.Succeeded() {
		t.stepsDone += len(task.Steps)
	} else if n := len(past.Steps); n > 0 {
		t.stepsDone += min(len(task.Steps), max(0, past.Steps[n-1].Step-1))
	}
}

func (h *hostProgress) add(s *plan.State, task *plan.Task, past *journal.TaskHistory) {
	switch {
	case past.Result.Succeeded():
		h.changed = h.changed || past.Result == journal.Changed
		h.touched = h.touched || past.Result == journal.Changed && hasStep(task, changesItsHost)
	case s.Optional && past.Result != "":
	case len(past.Steps) > 0:
		h.begun, h.failed = true, h.failed || past.Result == journal.Failed
	default:
		h.toDo = true
	}
}

func (t *tally) addHost(name string, h *hostProgress) {
	t.hosts++
	if h.failed {
		t.failed++
	}
	switch {
	case h.begun:
		t.begun = append(t.begun, name)
	case h.toDo:
		t.toDo = append(t.toDo, name)
	case h.changed:
		t.changed = append(t.changed, name)
	}
}

func hasStep(task *plan.Task, matches func(*plan.Step) bool) bool {
	return slices.ContainsFunc(slices.Concat(task.Steps, task.Cleanup), func(step *plan.Step) bool { return step != nil && matches(step) })
}

func changesItsHost(step *plan.Step) bool {
	return step.Traits().Has(state.Login|state.Prepares|state.Disrupts|state.Restores) && !step.Traits().Has(state.Looks)
}
