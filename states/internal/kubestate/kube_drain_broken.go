package kubestate

import (
	"context"
	"errors"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/comeback"
	"orchd/states/internal/kit"
)

func kubeDrainBrokenKind(w world, ledger *comeback.Ledger) kit.Kind {
	kind := kubeDrainKind(w, ledger)
	return kit.Kind{
		Name:      "kube.drain_broken",
		Doc:       "Drains a Node whose kubelet or runtime may be dead. It does not wait for pods that no longer serve and cannot stop.",
		Scope:     kind.Scope,
		Traits:    state.Prepares,
		Needs:     slices.Clone(kind.Needs),
		MoreNeeds: kind.MoreNeeds,
		New: func() state.State {
			step := &drainBroken{Drain: *kind.New().(*drain)}
			step.Drain.Follow = false // the Node may be why its pods do not run
			return step
		},
	}
}

type drainBroken struct {
	Drain drain `yaml:",inline"`
}

// idleLooks is for how many seconds in a row nothing must serve. A kubelet that works finishes the drain meanwhile.
const idleLooks = 5

var errNothingServes = errors.New("nothing on the Node serves")

func (d *drainBroken) Validate() error { return d.Drain.Validate() }

func (d *drainBroken) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return d.Drain.Check(ctx, call)
}

func (d *drainBroken) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := d.Drain.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	draining, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		awaitIdle(draining, client, call.Host.Name)
		stop(errNothingServes)
	}()
	outcome, err := d.Drain.Apply(draining, call)
	if err != nil && errors.Is(context.Cause(draining), errNothingServes) {
		call.Warn("%s is too broken to finish its drain; no pod that is left on it serves", call.Host.Name)
		return outcome, nil
	}
	return outcome, err
}

// awaitIdle also returns when ctx ends.
func awaitIdle(ctx context.Context, client *kube.Client, node string) {
	for idle := 0; idle < idleLooks; idle++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if serving, err := client.Serving(ctx, node); serving || err != nil {
			idle = -1
		}
	}
}
