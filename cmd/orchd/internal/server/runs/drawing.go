package runs

import (
	"context"
	"html/template"
	"time"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

// drawInterval is how soon a live run with so many events is drawn again. The work grows with them, and so does the page.
func drawInterval(events int) time.Duration {
	return time.Duration(min(5, 1+events/2000)) * time.Second
}

// A Picture is a run as all its viewers see it.
type Picture struct {
	view.RunRow
	// Live says that a process works on the run, and Unknown that nobody can tell whether a failed step had its effect.
	Live, Unknown bool
	// Pause is why it is pausing or paused.
	Pause string
	HTML  template.HTML
	// Interval is how long it is good for while the run is live.
	Interval time.Duration
}

type drawing struct {
	// outlined says that the plan was asked for, which is done once.
	outlined  bool
	outline   *view.Outline
	gaps      []string
	selection runner.Selection

	picture Picture
	events  int
	next    time.Time
}

// Draw returns the shared picture, and calls draw only if that is out of date.
func (f *Feed) Draw(ctx context.Context, r *runner.Runner, draw func(report.Run) (template.HTML, error)) (Picture, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.look()
	d, status := &f.drawing, f.status()
	unchanged := status == d.picture.Status && f.live == d.picture.Live && f.history.Pause == d.picture.Pause
	if unchanged && (f.live && time.Now().Before(d.next) || !f.live && d.events == len(f.starts)) {
		return d.picture, nil
	}
	html, err := draw(f.report(ctx, r))
	if err != nil {
		return Picture{}, err
	}
	h := f.history
	d.picture = Picture{
		RunRow: view.RunRow{ID: f.run.ID, Orchestration: h.Name, Args: h.Args, Started: h.Started, Finished: h.Finished, Status: status},
		Live:   f.live, Unknown: view.Ending{History: h}.HasUnknownOutcome(), Pause: h.Pause, HTML: html, Interval: drawInterval(len(f.starts)),
	}
	d.picture.Groups, d.picture.Limit = d.selection.Groups, d.selection.Limit
	d.events, d.next = len(f.starts), time.Now().Add(d.picture.Interval)
	return d.picture, nil
}

// Inspect calls look with the run as it is now. look must keep nothing of it.
func (f *Feed) Inspect(look func(view.RunDetail)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.look()
	look(f.detail())
}

func (f *Feed) detail() view.RunDetail {
	return view.RunDetail{ID: f.run.ID, Status: f.status(), History: f.history}
}

func (f *Feed) report(ctx context.Context, r *runner.Runner) report.Run {
	d := &f.drawing
	if !d.outlined {
		d.selection.Groups, d.selection.Limit = f.run.Selection()
		whole, err := r.Report(context.WithoutCancel(ctx), f.run.ID)
		if d.outlined, d.outline, d.gaps = true, whole.Outline, whole.Gaps; err != nil {
			d.gaps = []string{err.Error()}
		}
	}
	return report.Run{RunDetail: f.detail(), Outline: d.outline, Gaps: d.gaps, Now: time.Now()}
}
