package upgradestate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/states/internal/kit"
)

func kubeadmInstalledKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.installed",
		Doc:    "Installs kubeadm at the version, after switching a per-minor package repository. Holds are put back.",
		Scope:  state.Targeted,
		Traits: state.Login | state.LeavesReceipts,
		New:    func() state.State { return &installed{Packages{Goal{world: w}}} },
	}
}

type installed struct {
	Packages `yaml:",inline"`
}

func (i *installed) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	names, err := i.pending(ctx, call.Host, "kubeadm")
	if err != nil {
		return state.Verdict{}, err
	}
	if len(names) == 0 {
		return kit.Satisfied(fmt.Sprintf("kubeadm %s is installed", i.target()))
	}
	return i.dueWith(ctx, call, names, "would install kubeadm "+i.target().String())
}

func (i *installed) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	return i.install(ctx, call)
}
