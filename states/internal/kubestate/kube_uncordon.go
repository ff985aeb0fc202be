package kubestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeUncordonKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.uncordon",
		Doc:    "Puts back what kube.cordon changed. An operator's cordon or label stays.",
		Scope:  state.Targeted,
		Traits: state.Restores,
		Needs:  kube.ToHold,
		New:    func() state.State { return &uncordon{world: w} },
	}
}

type uncordon struct{ world world }

// outcomeKey is the memo's key for what the outcome will be, which the Node no longer shows afterwards.
const outcomeKey = "outcome"

func (u *uncordon) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	return checkNode(ctx, u.world, call, func(_ *kube.Client, node kube.Node) (state.Verdict, error) {
		const operators = "the operator's cordon stays"
		switch {
		case node.Hold == nil && node.Cordoned:
			return kit.Satisfied(operators)
		case node.Hold == nil:
			return kit.Satisfied("not cordoned")
		case node.Hold.Run != call.Run.ID && call.Run.Does(state.Cordons, call.Host):
			return state.Verdict{}, state.Permanent(fmt.Errorf("run %s has taken %s over from this run", node.Hold.Run, node.Name))
		case node.Cordoned && !node.Hold.Cordoned:
			return state.Verdict{Note: operators, Memo: state.Memo{outcomeKey: operators}}, nil
		}
		return state.Verdict{Note: "uncordon", Memo: state.Memo{outcomeKey: "uncordoned"}}, nil
	})
}

func (u *uncordon) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := u.world.Kube()
	if err != nil {
		return state.Outcome{}, err
	}
	if err := client.Uncordon(ctx, call.Host.Name); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: call.Memo[outcomeKey]}, nil
}
