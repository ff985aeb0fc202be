package memberstate

import (
	"context"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmJoinPackagesKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.join_packages",
		Doc:    "Installs kubeadm, kubelet and kubectl at the cluster's version, on a host that has another and is yet to join.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts | state.MatchesClusterVersion | state.LeavesReceipts,
		Needs:  slices.Concat(kube.ToReadPublished, kube.ToRead),
		New:    func() state.State { return &joinPackages{site: s} },
	}
}

type joinPackages struct{ site *site.Site }

func (j *joinPackages) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	s, err := readJoinFacts(ctx, j.site, call.Host)
	switch {
	case err != nil:
		return state.Verdict{}, err
	case s.spare.Enrolled:
		return kit.Satisfied("part of a cluster, so its packages stay")
	case s.versionProblem() == "":
		return kit.Satisfied("at " + s.setup.Version())
	}
	return hoststate.DueOnce(ctx, j.site, call, "install kubeadm and kubelet "+s.setup.Version())
}

func (j *joinPackages) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil {
		return state.Outcome{}, err
	}
	return hoststate.InstallRelease(ctx, call, s.spare, hoststate.Repeatable(j.site, call), s.release())
}

// Release puts back the holds that an install left lifted.
func (j *joinPackages) Release(ctx context.Context, call *state.Call) error {
	return host.RestoreHolds(ctx, j.site.SSH(call.Host))
}
