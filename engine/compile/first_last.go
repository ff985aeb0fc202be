package compile

import (
	"slices"

	"orchd/engine/plan"
)

// A turn is the part of a run that a state belongs to. A state can wait only for its own or an earlier one.
type turn int

const (
	precheckTurn turn = iota
	firstTurn
	mainTurn
	lastTurn
)

type orderSetting struct {
	Order string `yaml:"order" enum:"first,last"`
}

func (s *stateSpec) turn() turn {
	switch {
	case s.precheck:
		return precheckTurn
	case s.order == "first":
		return firstTurn
	case s.order == "last":
		return lastTurn
	}
	return mainTurn
}

// withoutIdleEnds drops the first and last states that have no steps, or no work to go with.
func withoutIdleEnds(states []*plan.State) []*plan.State {
	busy := func(s *plan.State) bool { return len(s.Partitions) > 0 || s.Undetermined }
	work := slices.ContainsFunc(states, func(s *plan.State) bool { return !s.Precheck && !s.First && !s.Last && busy(s) })
	return slices.DeleteFunc(states, func(s *plan.State) bool { return (s.First || s.Last) && (!work || !busy(s)) })
}
