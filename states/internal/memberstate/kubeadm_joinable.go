package memberstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/upgrade"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmJoinableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.joinable",
		Doc:    "Reports all that would make kubeadm.join refuse the host, and the edits to the control planes' manifests that it would lack.",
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
	Discard    bool `yaml:"discard" doc:"Only warn of the edits to manifests that a new control plane would lack."`
}

func (j *joinable) Validate() error { return kubeadm.ValidatePatches(j.Patches) }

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
	p, err := j.readPattern(ctx, call, s)
	if err != nil {
		return state.Verdict{}, err
	}
	if err := errors.Join(j.checkFit(ctx, s, p, j.Unprepared, j.lastingVersionProblem(ctx, call, s)), j.checkEdits(ctx, call, s, p)); err != nil {
		return state.Verdict{}, err
	}
	j.warnOfOwnFlags(ctx, call, s, p)
	besideEtcd := func(h *state.Host) bool { return h.HasRole(state.RoleControlPlane) && h.HasRole(state.RoleEtcd) }
	if j.controlPlane() && !s.setup.Stacked() && slices.ContainsFunc(call.Run.Hosts, besideEtcd) {
		call.Warn("%s gets no etcd member, unlike the other control planes: etcd runs outside kubeadm", call.Host.Name)
	}
	return kit.Satisfied("can join as " + j.Role + " at " + s.setup.Version())
}

func (j *joinable) checkEdits(ctx context.Context, reporter state.Reporter, s *joinFacts, p pattern) error {
	if !j.controlPlane() {
		return nil
	}
	switch lost, err := sharedEdits(ctx, s.setup, p.models, j.Patches); {
	case err != nil && j.Discard:
		reporter.Warn("%s may lack edits to the other control planes' manifests: %v", s.spare.Name, err)
	case err != nil:
		return fmt.Errorf("cannot tell whether %s would lack edits to the manifests (discard_edits=true goes on without knowing): %w", s.spare.Name, err)
	case len(lost) > 0 && j.Discard:
		reporter.Warn("%s will lack these edits to the manifests on %s: %s", s.spare.Name, peerNames(p.models), strings.Join(lost, "; "))
	case len(lost) > 0:
		return state.Permanent(fmt.Errorf("%s would not be like the others: %w", s.spare.Name, upgrade.EditsError(peerNames(p.models), lost)))
	}
	return nil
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
	err := kubeadm.CheckReplaceable(ctx, s.spare, s.setup.Version())
	if err == nil {
		err = s.release().CheckOffered(ctx, s.spare)
	}
	if err != nil {
		return problem + ", but " + err.Error()
	}
	return ""
}
