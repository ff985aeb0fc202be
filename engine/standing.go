package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// Standings says how the conditions of the plan's policies stand now, each of them once.
func Standings(ctx context.Context, p *plan.Plan) []state.Standing {
	uses := NewRun("", time.Time{}, nil, p).Uses
	var policies []plan.Policy
	for _, s := range p.States {
		policies = append(policies, s.Admit...)
	}
	answers := make([][]state.Standing, len(policies))
	var asking sync.WaitGroup
	for i, policy := range policies {
		if surveyor, ok := policy.Policy.(state.Surveyor); ok && !surveyor.Vacant() {
			asking.Go(func() { answers[i] = surveyor.Survey(ctx, uses[policy.Name]) })
		}
	}
	asking.Wait()
	var standings []state.Standing
	for _, standing := range slices.Concat(answers...) {
		if !slices.ContainsFunc(standings, func(known state.Standing) bool { return known.Subject == standing.Subject }) {
			standings = append(standings, standing)
		}
	}
	return standings
}
