package kubestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// Guard keeps a step that may restart the kubelet or the runtime off a Node that somebody has uncordoned since its drain.
// A reboot has a stricter check of its own.
func Guard(s *site.Site, catalog *state.Catalog) {
	for i, kind := range catalog.Kinds {
		if !kind.Traits.Has(state.Disrupts) || kind.Traits.Has(state.Halts) {
			continue
		}
		catalog.Kinds[i].Guard = func(ctx context.Context, step state.State, call *state.Call) (state.Outcome, error) {
			restarts := kind.TraitsOf(step).Has(state.RestartsControlPlane | state.StopsControlPlane)
			if s != nil && restarts && !call.Repeat && drainedForAWhile(call) && cordonLifted(ctx, s, call) {
				return state.Outcome{}, state.Permanent(kit.Refused(fmt.Errorf(
					"somebody has uncordoned %s, so pods may land on it at any moment; a resume cordons and drains it again", call.Host.Name)))
			}
			return kind.Apply(ctx, step, call)
		}
	}
}

// drainedForAWhile is false for a Node that is being removed, which is not worth stranding halfway.
func drainedForAWhile(call *state.Call) bool {
	return call.Host != nil && call.Run.Does(state.Drains, call.Host) && !call.Run.Does(state.RemovesNode, call.Host)
}

// cordonLifted is false where the API does not answer, since the step may be the one that mends it.
func cordonLifted(ctx context.Context, s *site.Site, call *state.Call) bool {
	client, err := s.Kube()
	if err != nil {
		return false
	}
	lifted, _ := client.CordonLifted(ctx, call.Host.Name, call.Run.ID)
	return lifted
}
