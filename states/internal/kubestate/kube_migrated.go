package kubestate

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func kubeMigratedPolicy() kit.Policy {
	return kit.Policy{
		Name: "kube.migrated",
		Doc:  "Leaves every host out if a policy has left out a host that has a kube.migration step.",
		New:  func() state.Policy { return &migrated{} },
	}
}

// migrated keeps hosts waiting for a later run where a gate or a window has cut the roll of the control planes short.
type migrated struct{}

func (*migrated) Admit(_ context.Context, queue *state.Queue) (state.Ruling, error) {
	if len(queue.LeftOut) == 0 || !slices.ContainsFunc(queue.Run.HostsWith(state.TracksMigrations), func(h *state.Host) bool { return slices.Contains(queue.LeftOut, h.Name) }) {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	var ruling state.Ruling
	for _, h := range queue.Waiting {
		ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: "the control planes and their migrations come first, and this run leaves some out"})
	}
	return ruling, nil
}
