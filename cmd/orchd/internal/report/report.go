// Package report makes the HTML page of a run. The page has no script, and loads nothing.
package report

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

//go:embed page.html page.css
var files embed.FS

// A Run is all that a page is made from. Its secrets must be masked already, as a journal's are.
type Run struct {
	view.RunDetail
	// Outline is nil if the plan is not to be had.
	Outline *view.Outline
	// Gaps say what the page lacks, and why.
	Gaps []string
	// Now is where the steps of a live run end.
	Now time.Time
}

// A Page is a run laid out: its graph and its timeline.
type Page struct {
	Run
	Took     time.Duration
	Warnings []string
	Graph    graph
	timeline
}

// Funcs show times and output in a template.
var Funcs = template.FuncMap{
	"clock":   func(t time.Time) string { return t.Local().Format(time.TimeOnly) },
	"date":    func(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") },
	"elapsed": view.Elapsed,
	"plain":   func(text string) string { return strings.TrimRight(ansi.Strip(text), "\n") },
}

// Write prints the page.
func Write(w io.Writer, run Run) error {
	layout, err := template.New("page.html").Funcs(Funcs).ParseFS(files, "*")
	if err != nil {
		return err
	}
	return layout.Execute(w, NewPage(run))
}

// NewPage lays a run out.
func NewPage(run Run) Page {
	return Page{
		Run: run, Took: run.end().Sub(run.Started), Warnings: view.Warnings(run.History),
		Graph: newGraph(run), timeline: newTimeline(run),
	}
}

// end is the last moment of which anything is known.
func (r Run) end() time.Time {
	if r.Status == view.StatusRunning {
		return r.Now
	}
	end := later(r.Started, r.Finished)
	for _, task := range r.Tasks() {
		for _, step := range task.Steps {
			end = later(end, later(step.Started, step.Finished))
		}
	}
	return end
}

// result is that of a step or a state, or the run's status if it has none.
func (r Run) result(span journal.Span) string { return cmp.Or(string(span.Result), r.Status) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
