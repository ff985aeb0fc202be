package runner

import (
	"cmp"
	"context"
	"time"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/store"
)

// Runs lists the newest runs in the state folder: all of them if most is negative.
func (r *Runner) Runs(ctx context.Context, most int) ([]view.RunRow, error) {
	return call(ctx, r, func(w *workspace) ([]view.RunRow, error) {
		runs, err := w.store.Runs()
		if err != nil {
			return nil, withKind(Failed, err)
		}
		if most < 0 {
			w.warnOfStrays()
		} else {
			runs = runs[:min(most, len(runs))]
		}
		rows := []view.RunRow{}
		for _, run := range runs {
			rows = append(rows, Row(run))
		}
		return rows, nil
	})
}

// Row is the run as Runs lists it.
func Row(run store.Run) view.RunRow {
	stored := glanceAt(run)
	h := stored.history
	row := view.RunRow{ID: run.ID, Orchestration: h.Name, Args: h.Args, Started: h.Started, Finished: h.Finished, Status: stored.status()}
	row.Groups, row.Limit = run.Selection()
	return row
}

// Show returns a run, the newest if id is empty. Where its journal is damaged, it returns the part before the damage and an error.
func (r *Runner) Show(ctx context.Context, id string) (*view.RunDetail, error) {
	return call(ctx, r, func(w *workspace) (*view.RunDetail, error) {
		stored, err := w.findRun(id)
		if err != nil {
			return nil, err
		}
		return new(stored.detail()), withKind(Failed, stored.damage)
	})
}

// Report returns what the page of a run shows, the newest if id is empty.
func (r *Runner) Report(ctx context.Context, id string) (report.Run, error) {
	return call(ctx, r, func(w *workspace) (report.Run, error) {
		stored, err := w.findRun(id)
		if err != nil {
			return report.Run{}, err
		}
		run := report.Run{RunDetail: stored.detail(), Now: time.Now()}
		if stored.damage != nil {
			run.Gaps = append(run.Gaps, stored.damage.Error())
		}
		e := execution{workspace: w, stored: stored}
		if err := e.recompile(); err != nil {
			run.Gaps = append(run.Gaps, w.masker.Mask("The DAG lacks its edges, because the plan cannot be made again: "+err.Error()))
		} else {
			run.Outline = view.NewOutline(e.plan, nil, w.masker.Mask)
		}
		return run, nil
	})
}

func (w *workspace) findRun(id string) (storedRun, error) {
	run, err := w.store.Find(cmp.Or(id, "last"))
	if err != nil {
		return storedRun{}, err
	}
	return readRun(run), nil
}
