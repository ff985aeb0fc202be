package kubestate

import (
	"context"
	"errors"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
)

type drainable struct {
	state.Probe
	world world
}

func (d *drainable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := d.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	drains := plannedDrains(call)
	if len(drains) == 0 {
		return satisfied("no Node will be drained"), nil
	}
	found, err := client.Obstacles(ctx, drains)
	if err != nil {
		return state.Verdict{}, err
	}
	warnAll(call, found.Warnings)
	if len(found.Blockers) > 0 {
		return state.Verdict{}, state.Permanent(errors.New(strings.Join(found.Blockers, "\n")))
	}
	return satisfied(count(len(drains), "Node") + " can be drained"), nil
}

// plannedDrains gives the consent of each Node's first drain, which meets the pods that are there now.
func plannedDrains(call *state.Call) map[string]kube.Consent {
	drains := map[string]kube.Consent{}
	for _, h := range call.Run.Uses[drainKind] {
		if !h.Node || call.Host != nil && call.Host.Name != h.Name {
			continue
		}
		for _, step := range call.Run.Steps(h) {
			if planned, isDrain := step.(*drain); isDrain {
				drains[h.Name] = planned.consent()
				break
			}
		}
	}
	return drains
}
