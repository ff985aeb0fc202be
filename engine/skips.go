package engine

import (
	"context"
	"maps"
	"slices"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// WithoutSkipped returns the plan as it is expected to go, with the hosts that its policies mean to skip left out.
// It is for showing: a run decides afresh.
func WithoutSkipped(ctx context.Context, p *plan.Plan, run *state.Run) *plan.Plan {
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	expected := *p
	expected.States, expected.LeftOut = nil, slices.Clone(p.LeftOut)
	gone := map[*state.Host]bool{}
	for _, s := range p.States {
		skips := skipsOf(ctx, s, run)
		copied := *s
		copied.Partitions = nil
		for _, original := range s.Partitions {
			partition := *original
			partition.Tasks = nil
			for _, task := range original.Tasks {
				if h := task.Host; h != nil && !gone[h] && skips[h.Name] != "" {
					gone[h] = true
					expected.LeftOut = append(expected.LeftOut, state.Exclusion{Host: h.Name, Reason: skips[h.Name]})
				}
				if !gone[task.Host] {
					partition.Tasks = append(partition.Tasks, task)
				}
			}
			if len(partition.Tasks) > 0 {
				copied.Partitions = append(copied.Partitions, &partition)
			}
		}
		expected.States = append(expected.States, &copied)
	}
	return &expected
}

func skipsOf(ctx context.Context, s *plan.State, run *state.Run) map[string]string {
	skips := map[string]string{}
	for _, policy := range s.Admit {
		if skipper, ok := policy.Policy.(state.Skipper); ok && len(s.Partitions) > 0 {
			maps.Copy(skips, skipper.Skips(ctx, run))
		}
	}
	return skips
}
