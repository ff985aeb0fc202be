package upgradestate

import (
	"context"

	"orchd/engine/state"
)

type installed struct {
	Packages `yaml:",inline"`
}

func (i *installed) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	names, err := i.pending(ctx, call.Host, "kubeadm")
	if err != nil {
		return state.Verdict{}, err
	}
	if len(names) == 0 {
		return satisfied("kubeadm %s is installed", i.target())
	}
	return i.dueWith(ctx, call, names, "would install kubeadm "+i.target().String())
}

func (i *installed) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return i.install(ctx, call)
}
