package memberstate

import (
	"context"
	"fmt"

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
	release := s.release()
	if _, err := release.SwitchSources(ctx, s.spare); err != nil {
		return state.Outcome{}, err
	}
	output, err := release.Install(ctx, hoststate.Repeatable(j.site, call))
	if err != nil {
		return state.Outcome{Output: output}, fmt.Errorf("install Kubernetes %s: %w", release.Version, err)
	}
	return state.Outcome{Changed: true, Note: "installed " + s.setup.Version(), Output: output}, nil
}

// Release puts back the holds that an install left lifted.
func (j *joinPackages) Release(ctx context.Context, call *state.Call) error {
	if lifted, err := host.HoldsLifted(ctx, j.site.SSH(call.Host)); !lifted {
		return err
	}
	return host.RestoreHolds(ctx, j.site.SSH(call.Host))
}
