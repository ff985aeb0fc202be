package engine

import (
	"slices"
	"time"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// PostponedUntil returns the time before which the plan's policies would keep all of its work
// waiting, or the zero time if some could begin now.
func PostponedUntil(p *plan.Plan) (earliest time.Time) {
	if len(p.Refusals) > 0 {
		return earliest
	}
	held := make([]bool, len(p.States))
	for i, s := range p.States {
		held[i] = slices.ContainsFunc(slices.Concat(s.Require, s.OnChanges, s.OnFail, s.After), func(j int) bool { return held[j] })
		if held[i] || s.Precheck || s.First || s.Last || len(s.Partitions) == 0 {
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
