package kubestate

import (
	"context"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func kubeControlPlanesUpdatedPolicy() kit.Policy {
	return kit.Policy{
		Name: "kube.control_planes_updated",
		Doc:  "Leaves every host out if a control plane needs an update that this run does not give it.",
		New:  func() state.Policy { return &controlPlanesUpdated{} },
	}
}

// controlPlanesUpdated keeps migrations from running while control planes are behind,
// as they are after `--limit cp1` or when a window closes halfway.
type controlPlanesUpdated struct{}

func (*controlPlanesUpdated) Admit(_ context.Context, queue *state.Queue) (state.Ruling, error) {
	var behind []string
	for _, h := range queue.Run.Hosts {
		if !h.HasRole(state.RoleControlPlane) {
			continue
		}
		planned := queue.Run.Does(state.Updates, h)
		if h.NeedsUpdate && !planned || planned && slices.Contains(queue.LeftOut, h.Name) {
			behind = append(behind, h.Name)
		}
	}
	if len(behind) == 0 {
		return state.Ruling{Start: queue.Candidates}, nil
	}
	var ruling state.Ruling
	reason := "the control planes are not all updated: this run leaves out " + strings.Join(behind, ", ")
	for _, h := range queue.Waiting {
		ruling.LeaveOut = append(ruling.LeaveOut, state.Exclusion{Host: h.Name, Reason: reason})
	}
	return ruling, nil
}
