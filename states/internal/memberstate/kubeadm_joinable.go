package memberstate

import (
	"context"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmJoinableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.joinable",
		Doc:    "Reports all that would make kubeadm.join refuse the host.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		Needs:  toJoin,
		New:    func() state.State { return &joinable{Entry: Entry{site: s}} },
	}
}

type joinable struct {
	state.Probe
	Entry `yaml:",inline"`

	Unprepared bool `yaml:"unprepared" doc:"Later steps may yet put packages and files on the host, so leave those for kubeadm.join to judge."`
}

func (j *joinable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	s, err := readJoinFacts(ctx, j.site, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := s.checkVacant(); err != nil {
		return state.Verdict{}, err
	}
	if err := j.site.CheckJoinVersion(ctx, call.Run, s.setup); err != nil {
		return state.Verdict{}, err
	}
	if _, err := j.profile(ctx, s); err != nil {
		return state.Verdict{}, err
	}
	planes, err := j.controlPlanes(ctx, call)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := j.checkFit(ctx, s, planes, j.Unprepared, j.lastingVersionProblem(ctx, call, s)); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied("can join as " + j.Role + " at " + s.setup.Version())
}

// lastingVersionProblem is "" where a later step can bring the spare to the cluster's version.
func (j *joinable) lastingVersionProblem(ctx context.Context, call *state.Call, s *joinFacts) string {
	problem := s.versionProblem()
	switch {
	case problem == "" || j.Unprepared:
		return ""
	case !call.Run.Does(state.MatchesClusterVersion, call.Host):
		return problem
	}
	if err := s.release().CheckOffered(ctx, s.spare); err != nil {
		return problem + ", but " + err.Error()
	}
	return ""
}
