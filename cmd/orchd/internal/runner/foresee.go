package runner

import (
	"context"

	"orchd/cmd/orchd/internal/estimate"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// foresee adds the order of the hosts and the expected duration to an outline.
func (w *workspace) foresee(ctx context.Context, outline *view.Outline, p *plan.Plan, run *state.Run) {
	if outline.Idle() {
		return
	}
	rounds, err := engine.ForeseeRounds(ctx, p, run)
	if err != nil && len(outline.Refusals) == 0 {
		w.addWarnings(outline, err.Error())
	}
	outline.AddRounds(p, rounds)
	model := estimate.Load(w.store, w.cluster.ID, p.Name)
	if least, known := model.Total(p); known {
		most, _ := model.Total(narrowed(p, rounds))
		outline.Duration = &view.OutlineDuration{Least: least.Duration.Seconds(), Most: most.Duration.Seconds(), Runs: least.Runs}
	}
}

// narrowed returns p with each batch as wide as its rounds are on average. That errs on the
// slow side, since a budget usually recovers before the node that drew on it is back.
func narrowed(p *plan.Plan, rounds engine.Rounds) *plan.Plan {
	narrow := &plan.Plan{Name: p.Name}
	for _, s := range p.States {
		copied := *s
		copied.Partitions = nil
		for _, original := range s.Partitions {
			partition := *original
			hosts := 0
			after := rounds[original][min(partition.Canary, len(rounds[original])):]
			for _, round := range after {
				hosts += len(round)
			}
			if hosts > 0 {
				partition.Batch = (hosts + len(after) - 1) / len(after)
			}
			copied.Partitions = append(copied.Partitions, &partition)
		}
		narrow.States = append(narrow.States, &copied)
	}
	return narrow
}
