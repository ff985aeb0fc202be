package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

const (
	outputLines  = 10
	mostFailures = 10
)

// An Ending is all that the summary of a run tells.
type Ending struct {
	Run     string
	History *journal.History
	// Plan may be nil.
	Plan *plan.Plan
	// Cordoned names the Nodes that the run still holds.
	Cordoned []string
}

// WriteSummary says how a run ended: what failed and why, how the cluster was left, and what to do next.
func WriteSummary(w io.Writer, e Ending) {
	h := e.History
	fmt.Fprintln(w)
	WriteFailures(w, h)
	writeRemarks(w, h)
	if len(e.Cordoned) > 0 {
		fmt.Fprintf(w, "Still cordoned by this run: %s\n", some(e.Cordoned))
	}
	fmt.Fprintln(w, e.verdict())
	if next := e.next(); next != "" {
		fmt.Fprintln(w, next)
	}
}

// WriteFailures lists what failed, where, and the last lines of its output.
func WriteFailures(w io.Writer, h *journal.History) {
	if h.Error != "" {
		fmt.Fprintf(w, "Stopped before it began:\n%s\n", indent(h.Error, "  "))
	}
	shown := 0
	for _, s := range h.States {
		if s.Error != "" {
			fmt.Fprintf(w, "Failed: state %s\n%s\n", s.Name, indent(s.Error, "  "))
		}
		for _, task := range s.Tasks {
			for _, step := range task.Failures() {
				if shown++; shown <= mostFailures {
					writeFailure(w, task, step)
				}
			}
		}
	}
	if shown > mostFailures {
		fmt.Fprintf(w, "... and %s more.\n", count(shown-mostFailures, "failure"))
	}
}

func writeFailure(w io.Writer, task *journal.TaskHistory, step *journal.StepHistory) {
	heading, place := "Failed", ""
	if step.Optional {
		heading = "Failed, but optional"
	}
	if task.Host != "" {
		place = " on " + task.Host
	}
	fmt.Fprintf(w, "%s: %s%s, in state %s\n%s\n", heading, step.Name, place, task.State, indent(step.Error, "  "))
	if step.Output != "" {
		fmt.Fprintln(w, indent(lastLines(step.Output, outputLines), "  | "))
	}
}

func (e Ending) verdict() string {
	h := e.History
	took := elapsed(h.Finished.Sub(h.Started))
	changed, waiting := e.hosts()
	progress := "no host changed"
	if len(changed) > 0 {
		progress = fmt.Sprintf("%s changed (%s)", count(len(changed), "host"), some(changed))
	}
	if len(waiting) > 0 {
		progress += fmt.Sprintf("; %d not finished (%s)", len(waiting), some(waiting))
	}
	switch h.Result {
	case journal.Refused:
		return "Refused by a pre-check. Nothing was changed."
	case journal.Failed:
		return fmt.Sprintf("Failed after %s: %s.", took, progress)
	case journal.Interrupted:
		return fmt.Sprintf("Interrupted after %s: %s.", took, progress)
	case journal.Aborted:
		return fmt.Sprintf("Aborted: %s.", progress)
	case journal.Partial:
		return fmt.Sprintf("Done in %s, with %s left out: %s.", took, count(len(h.LeftOut), "host"), progress)
	}
	if !slices.ContainsFunc(h.States, func(s *journal.StateHistory) bool { return s.Result == journal.Changed || s.Result == journal.Failed }) {
		return "Nothing to do."
	}
	return fmt.Sprintf("Done in %s: %s.", took, progress)
}

// hosts returns those on which the run changed something and has no work left, and those with work left.
func (e Ending) hosts() (changed, waiting []string) {
	if e.Plan == nil {
		return nil, nil
	}
	leftOut, unfinished, touched := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, exclusion := range e.History.LeftOut {
		leftOut[exclusion.Host] = true
	}
	skipped := map[string]bool{}
	for _, s := range e.History.States {
		skipped[s.Name] = s.Result == journal.Skipped
	}
	var names []string
	for s, task := range e.Plan.Tasks {
		if task.Host == nil || s.Precheck || skipped[s.Name] {
			continue
		}
		name := task.Host.Name
		if _, seen := touched[name]; !seen {
			names = append(names, name)
		}
		past := cmp.Or(e.History.Task(s.Name, name), &journal.TaskHistory{})
		touched[name] = touched[name] || past.Result == journal.Changed
		unfinished[name] = unfinished[name] || !past.Result.Succeeded() && !leftOut[name] && !s.Optional
	}
	for _, name := range names {
		if unfinished[name] {
			waiting = append(waiting, name)
		} else if touched[name] {
			changed = append(changed, name)
		}
	}
	return changed, waiting
}

func (e Ending) next() string {
	switch e.History.Result {
	case journal.Failed:
		if e.hasUnknownOutcome() {
			return fmt.Sprintf("Look at the host, then run the step again with `orchd resume %[1]s --retry`, "+
				"or take it as done with `orchd resume %[1]s --skip`.", e.Run)
		}
		return fmt.Sprintf("Mend the cause and continue with `orchd resume %[1]s`, or give up with `orchd abort %[1]s`.\n"+
			"`orchd show %[1]s` has the whole output.", e.Run)
	case journal.Interrupted:
		return fmt.Sprintf("Continue with `orchd resume %[1]s`, or give up with `orchd abort %[1]s`.", e.Run)
	}
	return ""
}

func (e Ending) hasUnknownOutcome() bool {
	return slices.ContainsFunc(e.History.Tasks(), func(task *journal.TaskHistory) bool {
		return slices.ContainsFunc(task.Failures(), func(step *journal.StepHistory) bool { return step.Unknown && !step.Optional })
	})
}
