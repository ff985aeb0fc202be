package memberstate

import (
	"context"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/internal/hoststate"
	"orchd/states/site"
)

type joinPackages struct{ site *site.Site }

func (j *joinPackages) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	s, err := takeSurvey(ctx, j.site, call.Host)
	switch {
	case err != nil:
		return state.Verdict{}, err
	case s.spare.Enrolled:
		return satisfied("part of a cluster, so its packages stay")
	case s.versionProblem() == "":
		return satisfied("at " + s.setup.Version())
	}
	return hoststate.DueOnce(ctx, j.site, call, "install kubeadm and kubelet "+s.setup.Version())
}

func (j *joinPackages) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	s, err := takeSurvey(ctx, j.site, call.Host)
	if err != nil {
		return state.Outcome{}, err
	}
	return hoststate.InstallRelease(ctx, s.spare, hoststate.Repeatable(j.site, call), s.release())
}

// Release puts back the holds that an install left lifted.
func (j *joinPackages) Release(ctx context.Context, call *state.Call) error {
	return host.RestoreHolds(ctx, j.site.SSH(call.Host))
}
