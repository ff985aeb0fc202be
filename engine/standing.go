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

// PostponedUntil returns the time before which the plan's policies would keep all of its work
// waiting, or the zero time if some could begin now.
func PostponedUntil(p *plan.Plan) (earliest time.Time) {
	if len(p.Refusals) > 0 {
		return earliest
	}
	held := make([]bool, len(p.States))
	for i, s := range p.States {
		held[i] = slices.ContainsFunc(slices.Concat(s.Require, s.OnChanges, s.OnFail, s.After), func(j int) bool { return held[j] })
		if held[i] || s.Precheck || len(s.Partitions) == 0 {
			continue
		}
		until := statePostponedUntil(s)
		if until.IsZero() {
			return until
		}
		if held[i] = true; earliest.IsZero() || until.Before(earliest) {
			earliest = until
		}
	}
	return earliest
}

func statePostponedUntil(s *plan.State) time.Time {
	var hosts []*state.Host
	for _, partition := range s.Partitions {
		for _, task := range partition.Tasks {
			hosts = append(hosts, task.Host)
		}
	}
	for _, policy := range s.Admit {
		if postponer, ok := policy.Policy.(state.Postponer); ok {
			if until := postponer.PostponedUntil(hosts); !until.IsZero() {
				return until
			}
		}
	}
	return time.Time{}
}
