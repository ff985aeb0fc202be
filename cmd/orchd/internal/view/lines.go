package view

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

// patience is how long a step waits before a line says what for, and how often it says so again.
const patience = 3 * time.Second

// Lines prints a run's progress as plain lines.
type Lines struct {
	w       io.Writer
	run     string
	history *journal.History
	// prechecks holds the states whose hosts are not listed one by one.
	prechecks map[string]bool
	width     int
	// said holds what each running step was last said to wait for.
	said map[*journal.StepHistory]string
}

// NewLines prints the records that the caller folds into history. p may be nil.
func NewLines(w io.Writer, run string, p *plan.Plan, history *journal.History) *Lines {
	lines := &Lines{w: w, run: run, history: history, prechecks: map[string]bool{}, said: map[*journal.StepHistory]string{}}
	if p == nil {
		return lines
	}
	for s, task := range p.Tasks {
		lines.prechecks[s.Name] = s.Precheck
		if s.Precheck || task.Host == nil {
			lines.width = max(lines.width, len(s.Name))
		} else {
			lines.width = max(lines.width, len(task.Host.Name))
		}
	}
	return lines
}

// Record prints the line for a record that is already in the history, if it has one.
func (l *Lines) Record(r journal.Record) {
	switch r.Event {
	case journal.RunStarted:
		fmt.Fprintf(l.w, "Run %s: %s\n", l.run, r.Name)
	case journal.RunResumed:
		fmt.Fprintf(l.w, "Resuming run %s: %s\n", l.run, l.history.Name)
	case journal.RunAborting:
		fmt.Fprintf(l.w, "Aborting run %s: %s\n", l.run, l.history.Name)
	case journal.RunInterrupting:
		fmt.Fprintln(l.w, "Interrupted: no other host starts, and those in flight go to a safe point. Interrupt again to exit at once.")
	case journal.RunRechecking:
		fmt.Fprintln(l.w, "The wait was long, so the health checks are repeated.")
	case journal.HostLeftOut:
		l.line(r.Time, r.Host, withNote("left out", r.Note))
	case journal.StateWaiting:
		if r.Note != "" {
			l.line(r.Time, r.State, withNote("waiting", r.Note))
		}
	case journal.StateFinished:
		if l.prechecks[r.State] && r.Result.Succeeded() {
			l.line(r.Time, r.State, "pre-check passed")
		}
	case journal.StepRetrying:
		l.line(r.Time, cmp.Or(r.Host, r.State), withNote(r.Name+" will be tried again", r.Error))
	case journal.StepFinished, journal.StepReleased:
		l.finished(r)
	}
}

func (l *Lines) finished(r journal.Record) {
	steps := l.history.Task(r.State, r.Host).Steps
	step := steps[len(steps)-1]
	delete(l.said, step)
	if l.prechecks[r.State] && r.Result != journal.Failed {
		return
	}
	detail := r.Note
	if r.Result == journal.Failed {
		detail = r.Error
	}
	text := fmt.Sprintf("%s %s (%s)", r.Name, r.Result, elapsed(step.Finished.Sub(step.Started)))
	l.line(r.Time, cmp.Or(r.Host, r.State), withNote(text, detail))
}

// Tick says what the steps that have been waiting for a while are waiting for.
func (l *Lines) Tick(now time.Time) {
	for _, task := range l.history.Tasks() {
		step := task.Current()
		if step != nil && step.Waiting != l.said[step] && step.Waiting != "" && now.Sub(step.Started) >= patience {
			l.said[step] = step.Waiting
			l.line(now, cmp.Or(task.Host, task.State), withNote(step.Name+" is waiting", step.Waiting))
		}
	}
}

// Close has nothing to clear away.
func (l *Lines) Close() {}

func (l *Lines) line(at time.Time, subject, text string) {
	fmt.Fprintf(l.w, "%s  %-*s  %s\n", at.Local().Format(time.TimeOnly), l.width, subject, firstLine(text))
}
