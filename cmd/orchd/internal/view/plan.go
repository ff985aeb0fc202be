package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"orchd/engine"
)

// WritePlan prints an outline for a person.
func WritePlan(w io.Writer, o *Outline) {
	w = Plain(w)
	if o.Rescue != nil {
		fmt.Fprintf(w, "%s\n\n", o.Rescue)
		return
	}
	fmt.Fprintln(w, withNote("Plan for "+o.Name, o.Description))
	writePrechecks(w, o)
	writeWindowsAndGates(w, o)
	for _, s := range o.States {
		if s.hasWork() && !s.Precheck {
			writeState(w, s)
		}
	}
	writeFiles(w, o.Files)
	fmt.Fprintln(w)
	if len(o.Lasting) > 0 {
		fmt.Fprintf(w, "Cannot be undone by a rollback: %s.\n", strings.Join(o.Lasting, "; "))
	}
	for _, exclusion := range o.LeftOut {
		// A host that is the cause of a refusal is not passed by.
		if !strings.Contains(strings.Join(o.Refusals, "\n"), " "+exclusion.Host+": ") {
			fmt.Fprintf(w, "Left out %s: %s\n", exclusion.Host, clean(exclusion.Reason))
		}
	}
	for _, warning := range o.Warnings {
		fmt.Fprintf(w, "Warning: %s\n", clean(warning))
	}
	writeDuration(w, o.Duration)
	switch {
	case len(o.Refusals) > 0:
		fmt.Fprintf(w, "A run would be refused:\n%s\n", indent(strings.Join(o.Refusals, "\n"), "  "))
	case o.Idle() && len(o.LeftOut) > 0:
		fmt.Fprintf(w, "A run would change nothing, and leave out %s.\n", count(len(o.LeftOut), "host"))
	case o.Idle():
		fmt.Fprintln(w, "Nothing to do.")
	}
}

func writePrechecks(w io.Writer, o *Outline) {
	var checks []string
	for _, s := range o.States {
		if s.hasWork() && s.Precheck {
			checks = append(checks, withNote(s.Name, s.Result))
		}
	}
	if len(checks) > 0 {
		fmt.Fprintf(w, "\nPre-checks\n%s\n", indent(strings.Join(checks, "\n"), "  "))
	}
}

func writeWindowsAndGates(w io.Writer, o *Outline) {
	if len(o.Standings) > 0 {
		fmt.Fprintln(w, "\nWindows and gates, as they stand now")
	}
	for _, s := range o.Standings {
		verdict := " is closed"
		if s.Open {
			verdict = " is open"
		}
		fmt.Fprintln(w, indent(withNote(s.Subject+verdict, s.Detail), "  "))
	}
}

func writeState(w io.Writer, s OutlineState) {
	var remarks []string
	if len(s.OnChanges) > 0 {
		remarks = append(remarks, "if something changes in "+strings.Join(s.OnChanges, " or "))
	}
	if len(s.OnFail) > 0 {
		remarks = append(remarks, "if "+strings.Join(s.OnFail, " or ")+" fails")
	}
	if len(s.Admit) > 0 {
		remarks = append(remarks, "admitted by "+strings.Join(s.Admit, ", "))
	}
	if s.Undetermined {
		remarks = append(remarks, "hosts undetermined")
	}
	fmt.Fprintf(w, "\n%s\n", withNote(s.Name, strings.Join(remarks, "; ")))
	for _, partition := range s.Partitions {
		if pace := partition.Pace(); pace != "" {
			fmt.Fprintf(w, "  %s\n", pace)
		}
		if partition.PauseAfterCanary {
			fmt.Fprintln(w, "  the run pauses after the first")
		}
		if partition.PauseAfter {
			fmt.Fprintln(w, "  the run pauses after the last")
		}
		writeRounds(w, partition)
		for _, work := range partition.Work {
			fmt.Fprintf(w, "  on %s\n", cmp.Or(some(work.Hosts), "the admin node"))
			for _, step := range work.Steps {
				fmt.Fprintf(w, "    %s\n", step.describe())
			}
		}
	}
}

func (p OutlinePartition) hosts() int {
	hosts := 0
	for _, work := range p.Work {
		hosts += len(work.Hosts)
	}
	return hosts
}

// Pace says how many hosts go at a time, or is empty if there is only one.
func (p OutlinePartition) Pace() string {
	if p.hosts() < 2 && p.Name == "" {
		return ""
	}
	pace := fmt.Sprintf("%s, %d at a time", count(p.hosts(), "host"), min(p.Batch, p.hosts()))
	if p.Auto {
		pace = fmt.Sprintf("%s, as many at a time as the workloads allow, up to %d", count(p.hosts(), "host"), min(p.Batch, p.hosts()))
	}
	if p.Canary > 0 && p.Batch > 1 && p.hosts() > 1 {
		pace += fmt.Sprintf(", the first %d alone", p.Canary)
	}
	if p.Name != "" {
		pace = p.Name + ": " + pace
	}
	return pace
}

func (s OutlineStep) describe() string {
	text := s.Name
	switch {
	case s.Cleanup:
		text += " (clean-up)"
	case s.Prospect == engine.Satisfied:
		text += " (nothing to change)"
	case s.Prospect == engine.Undetermined:
		text += " (undetermined)"
	}
	return withNote(text, firstLine(s.Note))
}
