package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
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
	// Flags is what a command needs besides, to find the run: " --config FILE", or nothing.
	Flags string
	// Again is the command line that began the run, if this process did.
	Again string
	// Foretold holds the warnings that the pre-checks gave. They were of what was to come, so they are not repeated.
	Foretold []string
	// Since is when this process took the run up.
	Since time.Time
}

// WriteSummary says how a run ended: what failed and why, how the cluster was left, and what to do next.
func WriteSummary(w io.Writer, style Style, e Ending) {
	w = style.guard(w)
	var text strings.Builder
	e.writeFailures(&text, style)
	since := *e.History
	since.Warnings = slices.DeleteFunc(slices.Clone(since.Warnings), func(n journal.Notice) bool { return slices.Contains(e.Foretold, n.Text) })
	writeRemarks(&text, &since)
	if text.Len() > 0 {
		text.WriteString("\n")
	}
	e.writeVerdict(&text, style)
	e.writeRolledBack(&text, style)
	if len(e.Cordoned) > 0 {
		fmt.Fprintf(&text, "%s: %s\n", style.paint(yellow, "Still cordoned by this run"), some(e.Cordoned))
		fmt.Fprintf(&text, "  %s\n", e.whatCordonsMean())
	}
	if len(e.Foretold) > 0 {
		fmt.Fprintf(&text, "The pre-checks gave %s; see above.\n", count(len(e.Foretold), "warning"))
	}
	fmt.Fprint(w, "\n", style.Wrap(text.String()))
	// A command is never broken, so that it can be copied.
	for i, next := range e.next() {
		if i == 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s:\n  %s\n", next.purpose, style.paint(bold, next.command))
	}
}

func (e Ending) whatCordonsMean() string {
	if e.History.Result == journal.OK || e.History.Result == journal.Partial {
		return "Such a node takes no new pods, and the next update takes it for unfinished and may reboot it. " +
			"To put it back as it is, use `kubectl uncordon` or a kube.uncordon step."
	}
	return "Such a node takes no new pods until it is put back."
}

// writeFailures lists what failed, where, and the last lines of its output. An abort lists only its own failures.
func (e Ending) writeFailures(w io.Writer, style Style) {
	h := e.History
	aborted := h.Result == journal.Aborted
	if h.Error != "" {
		fmt.Fprintf(w, "Stopped before it began:\n%s\n", indent(h.Error, "  "))
	}
	shown := 0
	var others []string
	for _, s := range h.States {
		if s.Error != "" && !aborted {
			fmt.Fprintf(w, "%s: state %s\n%s\n", style.paint(red, "Failed"), s.Name, indent(s.Error, "  "))
		}
		for _, task := range s.Tasks {
			for _, step := range task.Failures() {
				if aborted && step.Finished.Before(e.Since) {
					continue
				}
				if shown++; shown <= mostFailures {
					e.writeFailure(w, style, task, step)
				} else {
					others = append(others, cmp.Or(task.Host, s.Name))
				}
			}
		}
	}
	if len(others) > 0 {
		fmt.Fprintf(w, "... and %s besides: %s\n", count(len(others), "failure"), some(others))
	}
}

func (e Ending) writeFailure(w io.Writer, style Style, task *journal.TaskHistory, step *journal.StepHistory) {
	heading, what, place := "Failed", firstLine(step.Name), ""
	// A check is named for what should be so, which must not read as a finding.
	if e.isBareAssertion(task.State, step.Name) {
		heading, what = "Did not pass", "a check"
	} else if e.isPrecheck(task.State) {
		heading, what = "Did not pass", `the check "`+what+`"`
	}
	color := red
	if step.Optional {
		heading, color = heading+", but optional", yellow
	}
	if task.Host != "" {
		place = " on " + task.Host
	}
	fmt.Fprintf(w, "%s: %s%s, in state %s\n%s\n", style.paint(color, heading), what, place, task.State, indent(step.Error, "  "))
	if step.Output != "" {
		fmt.Fprintln(w, indent(lastLines(step.Output, outputLines), "  | "))
	}
}

// isBareAssertion reports whether the step only tests an expression, and has no name but its kind's.
func (e Ending) isBareAssertion(stateName, stepName string) bool {
	if e.Plan == nil {
		return false
	}
	for s, task := range e.Plan.Tasks {
		if s.Name == stateName && hasStep(task, func(step *plan.Step) bool { return step.Traits().Has(state.Asserts) && step.Kind.Name == stepName }) {
			return true
		}
	}
	return false
}

func (e Ending) isPrecheck(name string) bool {
	return e.Plan != nil && slices.ContainsFunc(e.Plan.States, func(s *plan.State) bool { return s.Precheck && s.Name == name })
}

func (e Ending) writeVerdict(w io.Writer, style Style) {
	h, t := e.History, newTally(e.Plan, e.History)
	verdict := func(word, format string, args ...any) {
		fmt.Fprintf(w, "%s%s\n", style.paint(colorOf(h.Result), word), fmt.Sprintf(format, args...))
	}
	changed := "no host changed"
	if hosts := slices.Concat(t.changed, t.changedThenLeftOut); len(hosts) > 0 {
		changed = fmt.Sprintf("%s changed (%s)", count(len(hosts), "host"), some(hosts))
	}
	switch {
	case h.Result == journal.Refused:
		verdict("Refused", " by a pre-check. Nothing was changed.")
	case h.Result == journal.Failed:
		verdict("Failed", " after %s.%s", took(h.Span), e.hostsLeft(t))
	case h.Result == journal.Interrupted:
		verdict("Interrupted", " after %s.%s", took(h.Span), e.hostsLeft(t))
	case h.Result == journal.Paused:
		verdict("Paused", " (%s).%s", h.Pause, e.hostsLeft(t))
	case h.Result == journal.Aborted:
		verdict("Aborted", ".%s", e.hostsLeft(t))
	case h.Result == journal.Partial:
		verdict("Done", " in %s, with %s left out: %s.", took(h.Span), count(len(h.LeftOut), "host"), changed)
	case slices.ContainsFunc(h.States, func(s *journal.StateHistory) bool { return s.Result == journal.Changed || s.Result == journal.Failed }):
		verdict("Done", " in %s: %s.", took(h.Span), changed)
	default:
		verdict("Nothing to do.", "")
	}
}

// hostsLeft says how the hosts were left.
func (e Ending) hostsLeft(t tally) (text string) {
	halfway := make([]string, len(t.begun))
	for i, host := range t.begun {
		halfway[i] = host + e.whereabouts(host)
	}
	for i, hosts := range [][]string{t.changed, halfway, t.toDo} {
		if len(hosts) > 0 {
			text += fmt.Sprintf("\n  %s %s", []string{"finished:    ", "not finished:", "still to do: "}[i], some(hosts))
		}
	}
	return text
}

// whereabouts names the step that failed on the host, or else the last that changed it, in the state that it has not finished.
func (e Ending) whereabouts(host string) string {
	for _, s := range slices.Backward(e.History.States) {
		task := e.History.Task(s.Name, host)
		if task == nil || task.Result.Succeeded() {
			continue
		}
		for _, step := range task.Failures() {
			if !step.Optional {
				return " (failed at " + firstLine(step.Name) + ")"
			}
		}
		if wasPutBack(task) {
			return " (put back)"
		}
		for _, step := range slices.Backward(task.Steps) {
			if step.Result == journal.Changed {
				return " (last change: " + firstLine(step.Name) + ")"
			}
		}
	}
	return ""
}

// wasPutBack reports whether the host's preparation was undone, and has not been taken up again.
func wasPutBack(task *journal.TaskHistory) bool {
	undone := map[int]bool{}
	for _, step := range task.Steps {
		undone[step.Step] = step.Result == journal.OK && strings.HasPrefix(step.Name, "undo ")
	}
	return !task.Held && slices.Contains(slices.Collect(maps.Values(undone)), true)
}

type nextCommand struct{ purpose, command string }

func (e Ending) next() []nextCommand {
	resume := "orchd resume " + e.Run + e.Flags
	giveUp := nextCommand{"To give up", "orchd abort " + e.Run + e.Flags}
	look := nextCommand{"To see the whole output", "orchd show " + e.Run + e.Flags}
	switch {
	case e.History.Result == journal.Interrupted, e.History.Result == journal.Paused:
		return slices.Concat(e.wayBack(), []nextCommand{giveUp, {"To continue", resume}})
	case e.History.Result == journal.Refused && e.Again != "":
		return []nextCommand{{"To try again, once the cause is mended", e.Again}}
	case e.History.Result != journal.Failed:
		return nil
	case e.HasUnknownOutcome():
		return []nextCommand{
			look, giveUp,
			{"Look at the host. To take the step as done", resume + " --skip"}, {"To run it again", resume + " --retry"},
		}
	}
	return slices.Concat([]nextCommand{look, giveUp}, e.wayBack(), e.withoutBrokenNode(), []nextCommand{{"To continue, once the cause is mended", resume}})
}

// withoutBrokenNode gives the ways on for the first Node that failed and stays out of service.
func (e Ending) withoutBrokenNode() []nextCommand {
	if e.Plan == nil {
		return nil
	}
	for s, task := range e.Plan.Tasks {
		name := hostName(task)
		past := e.History.Task(s.Name, name)
		if past == nil || !past.Held || past.Result != journal.Failed || !slices.Contains(e.Cordoned, name) {
			continue
		}
		lost := "If " + name + " cannot be mended, to "
		remove := nextCommand{lost + "take it out of the cluster", "orchd remove " + name + " --force" + e.Flags}
		if isCore(task.Host) { // no update passes it by
			return []nextCommand{remove}
		}
		return []nextCommand{{lost + "let a new run pass it by", "orchd quarantine " + name + e.Flags}, remove}
	}
	return nil
}

// HasUnknownOutcome reports whether a resume must be told to retry or to skip a step.
func (e Ending) HasUnknownOutcome() bool {
	return slices.ContainsFunc(e.History.Tasks(), func(task *journal.TaskHistory) bool {
		return slices.ContainsFunc(task.Failures(), func(step *journal.StepHistory) bool { return step.Unknown && !step.Optional })
	})
}
