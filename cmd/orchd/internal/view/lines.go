package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

// patience is how long a step waits before a line says what for.
const patience = 3 * time.Second

// Lines prints a run's progress as plain lines.
type Lines struct {
	w       io.Writer
	run     string
	history *journal.History
	// prechecks holds the states whose hosts are not listed one by one.
	prechecks map[string]bool
	// alike holds the states with one step on several hosts. The hosts that it leaves as they are are not listed either.
	alike map[string]bool
	// hosts and done count each state's hosts.
	hosts, done map[string]int
	width       int
	style       Style
	// said holds what each running step was last said to wait for.
	said map[*journal.StepHistory]string
	// passedBy holds the hosts that the plan leaves out. They are told once work begins, since a pre-check may yet refuse over them.
	passedBy []journal.Record
}

// NewLines prints the records that the caller folds into history. p may be nil.
func NewLines(w io.Writer, run string, p *plan.Plan, history *journal.History) *Lines {
	lines := &Lines{
		w: w, run: run, history: history, hosts: map[string]int{}, done: map[string]int{},
		prechecks: map[string]bool{}, alike: map[string]bool{}, said: map[*journal.StepHistory]string{},
	}
	if p == nil {
		return lines
	}
	for _, task := range history.Tasks() {
		if task.Result.Succeeded() {
			lines.done[task.State]++
		}
	}
	tasks, steps := lines.hosts, map[string]int{}
	for s, task := range p.Tasks {
		tasks[s.Name]++
		steps[s.Name] += len(task.Steps) + len(task.Cleanup)
		lines.prechecks[s.Name] = s.Precheck
		lines.alike[s.Name] = tasks[s.Name] > 1 && steps[s.Name] == tasks[s.Name]
		if !s.Precheck {
			lines.width = max(lines.width, len(cmp.Or(hostName(task), s.Name)))
		}
	}
	return lines
}

// Record prints the line for a record that is already in the history, if it has one.
func (l *Lines) Record(r journal.Record) {
	switch r.Event {
	case journal.RunStarted:
		fmt.Fprintf(l.w, "Run %s: %s\n", l.run, firstLine(r.Name))
	case journal.RunResumed:
		fmt.Fprintf(l.w, "Resuming run %s: %s\n", l.run, firstLine(l.history.Name))
	case journal.RunAborting:
		fmt.Fprintf(l.w, "Aborting run %s: %s\n", l.run, firstLine(l.history.Name))
	case journal.RunInterrupting:
		fmt.Fprintln(l.w, "Interrupted: no other host starts, and those in flight go to a safe point.\nInterrupt again to exit at once.")
	case journal.RunPausing:
		fmt.Fprintf(l.w, "Pausing (%s): no other host starts, and those in flight finish.\n", firstLine(r.Note))
	case journal.RunRechecking:
		fmt.Fprintln(l.w, "The wait was long, so the health checks are repeated.")
	case journal.HostLeftOut:
		if l.passedBy = append(l.passedBy, r); r.State != "" {
			l.tellPassedBy(r.Time)
		}
	case journal.StateStarted:
		if !l.prechecks[r.State] {
			l.tellPassedBy(r.Time)
		}
	case journal.StateWaiting:
		if r.Note != "" {
			l.line(r.Time, r.State, withNote("waiting", firstLine(r.Note)))
		}
	case journal.HostFinished:
		l.hostFinished(r)
	case journal.StateFinished:
		l.stateFinished(r)
	case journal.StepRetrying:
		l.line(r.Time, cmp.Or(r.Host, r.State), withNote(firstLine(r.Name)+" will be tried again", firstLine(r.Error)))
	case journal.StepFinished, journal.StepReleased:
		l.finished(r)
	}
}

func (l *Lines) tellPassedBy(at time.Time) {
	for _, r := range l.passedBy {
		l.line(at, r.Host, withNote(l.style.paint(yellow, "left out"), firstLine(r.Note)))
	}
	l.passedBy = nil
}

// hostFinished marks the end of a host's steps with how far its state has come.
func (l *Lines) hostFinished(r journal.Record) {
	task := l.history.Task(r.State, r.Host)
	if !r.Result.Succeeded() {
		return
	}
	l.done[r.State]++
	if r.Host == "" || len(task.Steps) < 2 || l.prechecks[r.State] {
		return
	}
	text := fmt.Sprintf("%s in %s", l.style.paint(green, "done"), took(task.Span))
	if l.hosts[r.State] > 1 {
		text += fmt.Sprintf(" (%s: %d of %d)", firstLine(r.State), l.done[r.State], l.hosts[r.State])
	} else {
		text = "state " + firstLine(r.State) + " " + text
	}
	l.line(r.Time, r.Host, text)
}

func (l *Lines) stateFinished(r journal.Record) {
	switch {
	case l.prechecks[r.State] && r.Result.Succeeded():
		l.print(r.Time, fmt.Sprintf("pre-check %s: %s", l.style.paint(green, "passed"), firstLine(r.State)))
	case l.alike[r.State] && r.Result == journal.OK:
		i := slices.IndexFunc(l.history.States, func(s *journal.StateHistory) bool { return s.Name == r.State })
		l.line(r.Time, r.State, l.style.paint(green, "ok")+" on "+count(len(l.history.States[i].Tasks), "host"))
	}
}

func (l *Lines) finished(r journal.Record) {
	steps := l.history.Task(r.State, r.Host).Steps
	step := steps[len(steps)-1]
	delete(l.said, step)
	if l.prechecks[r.State] && r.Result != journal.Failed || l.alike[r.State] && r.Result == journal.OK {
		return
	}
	if l.prechecks[r.State] && r.Host == "" && !r.Optional { // The summary follows at once, with the cause.
		l.print(r.Time, fmt.Sprintf("pre-check %s: %s", l.style.paint(red, "failed"), firstLine(r.State)))
		return
	}
	detail := r.Note
	if r.Result == journal.Failed {
		detail = r.Error
	}
	text := fmt.Sprintf("%s %s (%s)", firstLine(r.Name), l.style.paint(colorOf(r.Result), string(r.Result)), Elapsed(step.Finished.Sub(step.Started)))
	l.line(r.Time, cmp.Or(r.Host, r.State), withNote(text, about(r.Host, firstLine(detail))))
}

// Tick says what the steps that have been waiting for a while are waiting for.
func (l *Lines) Tick(now time.Time) {
	for _, task := range l.history.Tasks() {
		step := task.Current()
		if step != nil && step.Waiting != l.said[step] && step.Waiting != "" && now.Sub(step.Started) >= patience {
			l.said[step] = step.Waiting
			l.line(now, cmp.Or(task.Host, task.State), withNote(firstLine(step.Name)+" is waiting", about(task.Host, firstLine(step.Waiting))))
		}
	}
}

// Close has nothing to clear away.
func (l *Lines) Close() {}

func (l *Lines) line(at time.Time, subject, text string) {
	l.print(at, l.style.paint(bold, pad(firstLine(subject), l.width))+"  "+text)
}

func (l *Lines) print(at time.Time, text string) {
	clock := at.Local().Format(time.TimeOnly)
	rows := l.style.fold(l.style.paint(faint, clock)+"  "+text, strings.Repeat(" ", len(clock)+4))
	fmt.Fprintln(l.w, strings.Join(rows, "\n"))
}
