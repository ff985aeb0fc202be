package report

import (
	"strings"
	"testing"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

var start = time.Date(2027, 1, 9, 2, 0, 0, 0, time.UTC)

// stepOn returns the records of a step that takes a minute.
func stepOn(host string, minute int, finished journal.Record) []journal.Record {
	at := start.Add(time.Duration(minute) * time.Minute)
	finished.Event, finished.Time, finished.Host, finished.Step = journal.StepFinished, at.Add(time.Minute), host, 1
	return []journal.Record{{Event: journal.StepStarted, Time: at, State: finished.State, Host: host, Step: 1, Name: finished.Name}, finished}
}

func runOf(status string, steps ...[]journal.Record) Run {
	records := []journal.Record{{Event: journal.RunStarted, Time: start, Name: "update"}}
	for _, step := range steps {
		records = append(records, step...)
	}
	return Run{RunDetail: view.RunDetail{ID: "r1", Status: status, History: journal.Fold(records)}, Now: start.Add(4 * time.Minute)}
}

func render(t *testing.T, run Run) string {
	t.Helper()
	var page strings.Builder
	if err := Write(&page, run); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(page.String(), "ZgotmplZ") || strings.Contains(page.String(), "NaN") {
		t.Errorf("a value was unfit for its place:\n%s", &page)
	}
	return page.String()
}

func TestTextStaysText(t *testing.T) {
	const markup = `"><img src=x>`
	run := runOf("failed", stepOn(markup, 0, journal.Record{
		State: markup, Name: markup, Result: journal.Failed, Note: markup, Error: markup, Output: "\x1b[31mred\x1b[0m" + markup,
	}))
	run.Name, run.Args, run.Gaps, run.Warnings = markup, []string{markup}, []string{markup}, []journal.Notice{{Text: markup}}
	if page := render(t, run); strings.Contains(page, "<img") || !strings.Contains(page, "<pre>red&#34;&gt;&lt;img src=x&gt;</pre>") {
		t.Error(page)
	}
}

func TestTheAxisSkipsTheNightBeforeAResume(t *testing.T) {
	changed := journal.Record{State: "roll", Name: "reboot", Result: journal.Changed}
	failed := journal.Record{State: "roll", Name: "reboot", Result: journal.Failed}
	line := newTimeline(runOf("ok", stepOn("b", 0, changed), stepOn("a", 1, failed), stepOn("a", 600, changed), stepOn("c", 601, changed)))
	var lefts []float64
	for _, lane := range line.Lanes {
		for _, s := range lane.Steps {
			if s.Left != float64(25*len(lefts)) || s.Width != 25 {
				t.Errorf("%s: a bar is at %v and %v wide", lane.Host, s.Left, s.Width)
			}
			lefts = append(lefts, s.Left)
		}
	}
	if cuts := line.Axis.Cuts(); len(lefts) != 4 || len(cuts) != 1 || cuts[0].Left != 50 || len(line.Failures) > 0 {
		t.Errorf("bars %v, cuts %v, failures %v", lefts, cuts, line.Failures)
	}
}

func TestUnfinishedRuns(t *testing.T) {
	begun := stepOn("a", 2, journal.Record{State: "roll", Name: "drain"})[:1]
	for want, run := range map[string]Run{
		"drain: running, 2m0s": runOf(view.StatusRunning, begun),
		"drain: killed, 0.0s":  runOf(view.StatusKilled, begun),
		"is unfinished after":  runOf(view.StatusKilled),
	} {
		if page := render(t, run); !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
