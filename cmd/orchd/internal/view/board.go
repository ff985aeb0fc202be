package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

const (
	barWidth = 16
	// reasonRows is how many rows one reason may take, where there is room.
	reasonRows = 3
)

// A board is the footer of the live view.
type board struct {
	plan    *plan.Plan
	history *journal.History
	// since is when this process took the run up.
	since time.Time
	// ending says why no more hosts will start.
	ending    string
	left      time.Duration
	leftKnown bool
}

// A flight is a step that is running, or a state that holds its hosts back.
type flight struct {
	subject, step, reason string
	since                 time.Time
}

// render returns at most so many rows, or three. The first is blank, so a stray Enter leaves nothing behind.
func (b *board) render(style Style, rows int, now time.Time) []string {
	flights := b.flights()
	room := max(1, rows-2)
	var rest []flight
	if len(flights) > room {
		// Those that have been at it longest are the ones to look at.
		slices.SortStableFunc(flights, func(a, b flight) int { return a.since.Compare(b.since) })
		flights, rest = flights[:room-1], flights[room-1:]
	}
	footer := append([]string{""}, flightRows(style, flights, room-min(1, len(rest)), now)...)
	if len(rest) > 0 {
		footer = append(footer, style.paint(faint, "  "+crowd(rest)))
	}
	return append(footer, b.progress(style, now))
}

func (b *board) flights() (flights []flight) {
	for _, s := range b.history.States {
		if s.Waiting != "" && s.Result == "" {
			flights = append(flights, flight{subject: s.Name, step: "waiting", reason: s.Waiting})
		}
		for _, task := range s.Tasks {
			if step := task.Current(); step != nil {
				flights = append(flights, flight{cmp.Or(task.Host, s.Name), step.Name, about(task.Host, step.Waiting), step.Started})
			}
		}
	}
	return flights
}

// flightRows gives each flight a row, and what room is left to reasons that need more.
func flightRows(style Style, flights []flight, room int, now time.Time) (rows []string) {
	var subjectWidth, stepWidth int
	for _, f := range flights {
		subjectWidth, stepWidth = max(subjectWidth, ansi.StringWidth(f.subject)), max(stepWidth, ansi.StringWidth(f.step))
	}
	spare := room - len(flights)
	for _, f := range flights {
		var took string
		if !f.since.IsZero() {
			took = wholeSeconds(now.Sub(f.since))
		}
		row := fmt.Sprintf("  %s %6s  %s  %s",
			style.paint(bold, pad(oneLine(f.subject), subjectWidth)), took, pad(oneLine(f.step), stepWidth), oneLine(f.reason))
		folded := style.fold(strings.TrimRight(row, " "), "      ")
		if last := min(spare, reasonRows-1); len(folded) > last+1 {
			// The screen cuts this row short.
			folded = append(folded[:last], folded[last]+" "+strings.TrimSpace(folded[last+1]))
		}
		spare -= len(folded) - 1
		rows = append(rows, folded...)
	}
	return rows
}

// crowd sums up the flights that have no row.
func crowd(flights []flight) string {
	at := map[string]int{}
	for _, f := range flights {
		at[f.step]++
	}
	steps := slices.SortedFunc(maps.Keys(at), func(a, b string) int { return cmp.Or(at[b]-at[a], cmp.Compare(a, b)) })
	for i, step := range steps {
		steps[i] = fmt.Sprintf("%d at %s", at[step], oneLine(step))
	}
	return fmt.Sprintf("and %d more: %s", len(flights), strings.Join(steps, ", "))
}

func (b *board) progress(style Style, now time.Time) string {
	t := newTally(b.plan, b.history)
	var facts []string
	if t.hosts > 0 {
		facts = append(facts, fmt.Sprintf("%d/%s done", t.hosts-len(t.begun)-len(t.toDo), count(t.hosts, "host")))
	}
	if t.failed > 0 {
		facts = append(facts, style.paint(red, fmt.Sprintf("%d failed", t.failed)))
	}
	facts = append(facts, wholeSeconds(now.Sub(b.since)))
	switch {
	case b.ending != "":
		facts = append(facts, style.paint(yellow, b.ending))
	case b.leftKnown:
		facts = append(facts, "about "+timeLeft(b.left)+" left")
	default:
		facts = append(facts, "no estimate yet")
	}
	text := strings.Join(facts, ", ")
	// On a narrow terminal the bar gives way to the facts.
	width := min(barWidth, style.Width-ansi.StringWidth(text)-len("[] "))
	if width < barWidth/4 {
		return text
	}
	filled := width * t.stepsDone / max(1, t.steps)
	return fmt.Sprintf("[%s%s] %s", style.paint(green, strings.Repeat("#", filled)), style.paint(faint, strings.Repeat("-", width-filled)), text)
}

func wholeSeconds(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Truncate(time.Minute).String(), "0s")
	}
	return max(0, d).Truncate(time.Second).String()
}

// timeLeft claims no more precision than an estimate has.
func timeLeft(d time.Duration) string {
	if d < 90*time.Second {
		return fmt.Sprintf("%ds", d/(5*time.Second)*5+5)
	}
	return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
}
