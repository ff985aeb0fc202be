package kubestate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubePermittedKind(w world, needs kit.Needs) kit.Kind {
	return kit.Kind{
		Name:   "kube.permitted",
		Doc:    "Checks that the kubeconfig's user may make every API call of the run.",
		Traits: state.Looks,
		New:    func() state.State { return &permitted{world: w, needs: needs} },
	}
}

type permitted struct {
	state.Probe
	world world
	needs kit.Needs
}

func (p *permitted) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := p.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	users := p.needs.Of(call.Run)
	for _, permission := range kube.ToLock {
		users[permission] = append(users[permission], "the cluster lock")
	}
	needed := slices.SortedFunc(maps.Keys(users), func(a, b kube.Permission) int { return strings.Compare(a.String(), b.String()) })
	denied, err := client.Denied(ctx, needed)
	if err != nil {
		return state.Verdict{}, err
	}
	if len(denied) == 0 {
		return kit.Satisfied(count(len(needed), "permission") + " granted")
	}
	var list strings.Builder
	for _, permission := range denied {
		fmt.Fprintf(&list, "\n  %s (for %s)", permission, strings.Join(users[permission], ", "))
	}
	return state.Verdict{}, state.Permanent(fmt.Errorf(
		"the kubeconfig's user lacks %s; grant what is listed, or use another kubeconfig:%s", count(len(denied), "permission"), &list))
}
