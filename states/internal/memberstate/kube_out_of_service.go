package memberstate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeOutOfServiceKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kube.out_of_service",
		Doc:    "Gives the Node the out-of-service taint, which frees its volumes. Its machine must have stopped.",
		Scope:  state.Targeted,
		Traits: state.Disrupts,
		Needs:  kube.ToHold,
		New:    func() state.State { return &outOfService{site: s} },
	}
}

type outOfService struct{ site *site.Site }

func (o *outOfService) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	switch _, node, err := findNode(ctx, o.site, call.Host.Name); {
	case err != nil:
		return state.Verdict{}, err
	case node == nil:
		return kit.Satisfied("not a Node")
	case node.OutOfService():
		return kit.Satisfied("already out of service")
	}
	return state.Verdict{Note: "taint as out of service"}, nil
}

func (o *outOfService) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := o.site.Kube()
	if err == nil {
		err = client.MarkOutOfService(ctx, call.Host.Name)
	}
	return state.Outcome{Changed: err == nil, Note: "tainted as out of service"}, err
}
