package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/pillar"
	"orchd/engine/plan"
	"orchd/engine/state"
)

const (
	diffConcurrency = 32
	diffTimeout     = time.Minute
	// diffMemory is how many earlier runs are asked for the secrets that they had.
	diffMemory = 20
)

// addFileDiffs says how the steps that would change files would change them.
func (w *workspace) addFileDiffs(ctx context.Context, outline *view.Outline, p *plan.Plan, run *state.Run, outlooks map[*plan.Task][]engine.Outlook) {
	type look struct {
		host    *state.Host
		step    state.FileChanger
		changes []view.OutlineFile
		err     error
	}
	var looks []*look
	for _, task := range p.Tasks {
		for i, outlook := range outlooks[task] {
			if step, ok := task.Steps[i].State.(state.FileChanger); ok && (outlook.Prospect == engine.WouldChange || outlook.Prospect == engine.WouldRun) {
				looks = append(looks, &look{host: task.Host, step: step})
			}
		}
	}
	if len(looks) == 0 {
		return
	}
	mask := w.maskOldAndNew()
	var group errgroup.Group
	group.SetLimit(diffConcurrency)
	for _, l := range looks {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, diffTimeout)
			defer cancel()
			changes, err := l.step.FileChanges(ctx, &state.Call{Run: run, Host: l.host})
			for _, change := range changes {
				l.changes = append(l.changes, view.NewOutlineFile(change, mask))
			}
			l.err = err
			return nil
		})
	}
	_ = group.Wait() // each error is in its look
	for _, l := range looks {
		if l.err != nil {
			w.addWarnings(outline, fmt.Sprintf("cannot show how files would change on %s: %v", l.host.Name, l.err))
		}
		for _, file := range l.changes {
			outline.AddFile(l.host.Name, file)
		}
	}
}

// maskOldAndNew also hides the secrets of earlier runs, which the files on the hosts may still hold.
func (w *workspace) maskOldAndNew() func(string) string {
	maskers := []*pillar.Masker{w.masker}
	for run := range w.clusterRuns {
		if snapshot, err := run.Pillar(); err == nil {
			maskers = append(maskers, snapshot.Masker())
		}
		if len(maskers) > diffMemory {
			break
		}
	}
	return func(text string) string {
		for masker := range slices.Values(maskers) {
			text = masker.Mask(text)
		}
		return text
	}
}
