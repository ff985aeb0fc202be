package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"orchd/engine/journal"
)

// colors is how many the style sheet has for steps.
const colors = 8

type timeline struct {
	Lanes    []*lane
	Failures []*step
	// Legend holds the steps that took the most time in all, each with a colour of its own.
	Legend []*total
	Axis   axis
}

// A lane is all that happened on one host, or on the admin node.
type lane struct {
	Host   string
	Steps  []*step
	Failed bool
	// changed is when the first step began that had something to do.
	changed time.Time
}

type step struct {
	*journal.StepHistory
	Lane          *lane
	State, Status string
	Took          time.Duration
	Total         *total
	// Left and Width are percentages of the axis.
	Left, Width float64
}

// A total is the time of all steps of one name. Color 0 is for those that are not in the legend.
type total struct {
	Name  string
	Color int
	Took  time.Duration
}

func newTimeline(run Run) (t timeline) {
	lanes, totals, end := map[string]*lane{}, map[string]*total{}, run.end()
	var steps []*step
	for _, task := range run.Tasks() {
		if lanes[task.Host] == nil {
			lanes[task.Host] = &lane{Host: cmp.Or(task.Host, "admin node"), changed: end}
			t.Lanes = append(t.Lanes, lanes[task.Host])
		}
		for _, past := range task.Steps {
			totals[past.Name] = cmp.Or(totals[past.Name], &total{Name: past.Name})
			s := &step{StepHistory: past, Lane: lanes[task.Host], State: task.State, Status: run.result(past.Span), Total: totals[past.Name]}
			s.Took = max(0, cmp.Or(past.Finished, end).Sub(past.Started))
			s.Total.Took += s.Took
			steps = append(steps, s)
		}
	}
	slices.SortStableFunc(steps, func(a, b *step) int { return a.Started.Compare(b.Started) })
	t.Axis = newAxis(steps)
	for _, s := range steps {
		t.place(s)
	}
	if admin := lanes[""]; admin != nil {
		admin.changed = time.Time{}
	}
	// In this order a rolling run looks like stairs.
	slices.SortStableFunc(t.Lanes, func(a, b *lane) int { return a.changed.Compare(b.changed) })
	t.Legend = legend(totals)
	return t
}

func (t *timeline) place(s *step) {
	s.Left = t.Axis.position(s.Started)
	s.Width = t.Axis.position(s.Started.Add(s.Took)) - s.Left
	s.Lane.Steps = append(s.Lane.Steps, s)
	if s.Result == journal.Failed && !s.Superseded {
		s.Lane.Failed, t.Failures = true, append(t.Failures, s)
	}
	if s.Result != journal.OK && s.Result != journal.Skipped && s.Started.Before(s.Lane.changed) {
		s.Lane.changed = s.Started
	}
}

func legend(totals map[string]*total) []*total {
	longest := slices.SortedFunc(maps.Values(totals), func(a, b *total) int { return cmp.Or(cmp.Compare(b.Took, a.Took), cmp.Compare(a.Name, b.Name)) })
	longest = longest[:min(colors, len(longest))]
	for i, total := range longest {
		total.Color = i + 1
	}
	return longest
}
