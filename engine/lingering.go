package engine

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/state"
)

// A Script is one that a killed run started, and that is still running.
type Script struct {
	// Name says which step it is, and where.
	Name string
	Kill func(context.Context) error
}

// Lingering returns the scripts of the run in the journal that are still running.
// A host that cannot be asked counts as having none, or a dead one could never be given up; its cordon must then stay.
func (d *Driver) Lingering(ctx context.Context) ([]Script, error) {
	records, err := journal.Read(d.Journal)
	if err != nil {
		return nil, err
	}
	machine, err := sched.Restore(d.Plan, records)
	if err != nil {
		return nil, err
	}
	unsettled := machine.Unsettled()
	scripts := make([]Script, len(unsettled))
	var group errgroup.Group
	group.SetLimit(previewConcurrency)
	for i, work := range unsettled {
		if !work.Step.Traits().Has(state.Disrupts) {
			continue
		}
		scripts[i].Name = work.Step.Name + " for " + cmp.Or(work.Where.Host, "state "+work.Where.State)
		group.Go(func() error {
			scripts[i].Kill, _ = d.Shell.Lingering(ctx, d.call(work, nil))
			return nil
		})
	}
	_ = group.Wait() // none returns an error
	return slices.DeleteFunc(scripts, func(s Script) bool { return s.Kill == nil }), ctx.Err()
}
