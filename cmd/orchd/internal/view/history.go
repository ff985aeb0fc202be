package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"orchd/engine/journal"
)

// The statuses of a run that has no result.
const (
	StatusRunning = "running"
	StatusKilled  = "killed"
	StatusDamaged = "damaged"
)

// A RunRow is a run in the list of runs.
type RunRow struct {
	ID            string    `json:"run"`
	Orchestration string    `json:"orchestration"`
	Args          []string  `json:"args,omitempty"`
	Groups        []string  `json:"groups,omitempty"`
	Limit         string    `json:"limit,omitempty"`
	Started       time.Time `json:"started,omitzero"`
	Finished      time.Time `json:"finished,omitzero"`
	// Status is the result, or else one of the statuses above.
	Status string `json:"status"`
}

func (r RunRow) flags() (flags []string) {
	for _, group := range r.Groups {
		flags = append(flags, "--group", group)
	}
	if r.Limit != "" {
		flags = append(flags, "--limit", r.Limit)
	}
	return flags
}

// A RunDetail is a run as `orchd show` has it.
type RunDetail struct {
	ID     string `json:"run"`
	Status string `json:"status"`
	*journal.History
}

// WriteRuns prints the list of runs.
func WriteRuns(w io.Writer, rows []RunRow) error {
	w = Plain(w)
	if len(rows) == 0 {
		_, err := fmt.Fprintln(w, "No runs yet.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RUN\tSTARTED\tTOOK\tSTATUS\tORCHESTRATION")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", row.ID, row.Started.Local().Format("2006-01-02 15:04"),
			took(journal.Span{Started: row.Started, Finished: row.Finished}), row.Status, invocation(row.Orchestration, slices.Concat(row.Args, row.flags())))
	}
	return table.Flush()
}

// WriteRun prints every step of a run, with its time, output and error.
func WriteRun(w io.Writer, run RunDetail) {
	w = Plain(w)
	fmt.Fprintf(w, "Run %s: %s\nStatus:  %s\nStarted: %s\nTook:    %s\n",
		run.ID, invocation(run.Name, run.Args), run.Status, run.Started.Local().Format(time.DateTime), took(run.Span))
	status := func(span journal.Span) string { return cmp.Or(string(span.Result), run.Status) }
	for _, s := range run.States {
		if len(s.Tasks) == 0 && s.Result == journal.OK {
			continue
		}
		fmt.Fprintf(w, "\n%s\n", withNote(s.Name+" "+status(s.Span), clean(cmp.Or(s.Error, s.Waiting))))
		for _, task := range s.Tasks {
			fmt.Fprintf(w, "  %s %s (%s)\n", cmp.Or(task.Host, "admin node"), status(task.Span), took(task.Span))
			for _, step := range task.Steps {
				writeStep(w, step, status(step.Span))
			}
		}
	}
	if run.Error != "" || len(run.LeftOut)+len(run.Warnings) > 0 {
		fmt.Fprintln(w)
	}
	if run.Error != "" {
		fmt.Fprintln(w, clean(run.Error))
	}
	writeRemarks(w, run.History)
}

func writeStep(w io.Writer, step *journal.StepHistory, status string) {
	heading := fmt.Sprintf("    %s  %s %s (%s)", step.Started.Local().Format(time.TimeOnly), step.Name, status, took(step.Span))
	if step.Waiting != "" {
		heading = withNote(heading+", waiting", firstLine(step.Waiting))
	}
	fmt.Fprintln(w, withNote(heading, firstLine(step.Note)))
	if step.Error != "" {
		fmt.Fprintln(w, indent(step.Error, "      "))
	}
	if step.Output != "" {
		fmt.Fprintln(w, indent(step.Output, "      | "))
	}
}

func writeRemarks(w io.Writer, h *journal.History) {
	for _, exclusion := range h.LeftOut {
		if h.Result != journal.Refused { // which leaves out every host
			fmt.Fprintf(w, "Left out %s: %s\n", exclusion.Host, clean(exclusion.Reason))
		}
	}
	for _, warning := range Warnings(h) {
		fmt.Fprintf(w, "Warning: %s\n", warning)
	}
}

// Warnings tells each warning once, with the hosts that it came from unless it names them itself.
func Warnings(h *journal.History) (texts []string) {
	hosts := map[string][]string{}
	for _, warning := range h.Warnings {
		if _, seen := hosts[warning.Text]; !seen {
			texts, hosts[warning.Text] = append(texts, warning.Text), nil
		}
		if !strings.Contains(warning.Text, warning.Host) {
			hosts[warning.Text] = append(hosts[warning.Text], warning.Host)
		}
	}
	for i, text := range texts {
		if len(hosts[text]) > 0 {
			text += " (" + some(hosts[text]) + ")"
		}
		texts[i] = clean(text)
	}
	return texts
}

func took(span journal.Span) string {
	if span.Started.IsZero() || span.Finished.IsZero() {
		return "-"
	}
	return Elapsed(span.Finished.Sub(span.Started))
}

func invocation(name string, args []string) string {
	return firstLine(strings.Join(append([]string{name}, args...), " "))
}
