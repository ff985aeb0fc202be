package memberstate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/site"
)

type outOfService struct{ site *site.Site }

func (o *outOfService) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	switch _, node, err := findNode(ctx, o.site, call.Host.Name); {
	case err != nil:
		return state.Verdict{}, err
	case node == nil:
		return satisfied("not a Node")
	case node.OutOfService():
		return satisfied("already out of service")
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
