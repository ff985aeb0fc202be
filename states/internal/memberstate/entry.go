package memberstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/states/site"
)

// Entry holds the arguments and the checks that kubeadm.joinable and kubeadm.join share.
type Entry struct {
	Role      string   `yaml:"role" arg:"required,short" enum:"control-plane,worker" doc:"What the host becomes."`
	Like      string   `yaml:"like" arg:"host" doc:"Whose labels and taints it gets: another Node's, or those that a host had when orchd removed it."`
	Without   []string `yaml:"without" doc:"Paths of static pods or API server files that the other nodes have, and that this one may lack."`
	Patches   string   `yaml:"patches" doc:"A folder on the host with patches for kubeadm."`
	DropFlags []string `yaml:"drop_kubelet_flags" doc:"Names of the other nodes' kubelet flags that this one may lack."`

	site *site.Site
}

func (e *Entry) controlPlane() bool { return e.Role == state.RoleControlPlane }

// checkFit lists what the spare lacks. With unprepared, it leaves out what may yet be put on the host.
func (e *Entry) checkFit(ctx context.Context, s *joinFacts, p pattern, unprepared bool, versionProblem string) error {
	var problems []string
	if versionProblem != "" {
		problems = append(problems, versionProblem)
	}
	if e.controlPlane() {
		if err := s.setup.CheckControlPlaneJoin(); err != nil {
			problems = append(problems, err.Error())
		}
	}
	gaps, err := e.gaps(ctx, s, p)
	if err != nil {
		return err
	}
	problems = append(problems, e.gapProblems(gaps, unprepared)...)
	if !unprepared {
		if err := kubeadm.FindPatches(ctx, s.spare, s.spare.Name, e.Patches); err != nil {
			problems = append(problems, err.Error())
		}
		problems = append(problems, e.kubeletProblems(p)...)
	}
	if len(problems) > 0 {
		return state.Permanent(fmt.Errorf("%s cannot join:\n%s", s.spare.Name, strings.Join(problems, "\n")))
	}
	return nil
}

func (e *Entry) gaps(ctx context.Context, s *joinFacts, p pattern) (all []kubeadm.Gap, err error) {
	if !e.controlPlane() {
		return s.setup.WorkerGaps(p.models, s.spare), nil
	}
	for _, plane := range p.planes {
		gaps, err := s.setup.Gaps(ctx, plane, s.spare)
		if err != nil {
			return nil, err
		}
		all = append(all, gaps...)
	}
	return all, nil
}

func (e *Entry) gapProblems(gaps []kubeadm.Gap, unprepared bool) (problems []string) {
	seen := map[kubeadm.Gap]bool{}
	for _, gap := range gaps {
		same := kubeadm.Gap{Path: gap.Path, OnHost: gap.OnHost}
		if !seen[same] && !slices.Contains(e.Without, gap.Path) && (!unprepared || !gap.OnHost) {
			seen[same], problems = true, append(problems, gap.Problem)
		}
	}
	if len(problems) > 0 {
		problems = append(problems, "kubeadm copies no such file: put it there, by hand or in the pre-join hook, or go without it with without=PATH")
	}
	return problems
}

// controlPlanes returns the other control planes that answer, and last those that the run resets.
func (e *Entry) controlPlanes(ctx context.Context, call *state.Call) ([]kubeadm.Peer, error) {
	var staying, leaving []kubeadm.Peer
	failures := []error{errors.New("no other control plane answers over SSH")}
	for _, h := range call.Run.Hosts {
		if !h.HasRole(state.RoleControlPlane) || !h.Up || h.LoginError != "" || h.Name == call.Host.Name {
			continue
		}
		switch peer, err := examine(ctx, e.site, h); {
		case err != nil:
			failures = append(failures, err)
		case !peer.ControlPlane():
		case call.Run.Does(state.Wipes, h):
			leaving = append(leaving, peer)
		default:
			staying = append(staying, peer)
		}
	}
	if len(staying)+len(leaving) == 0 {
		return nil, errors.Join(failures...)
	}
	return slices.Concat(staying, leaving), nil
}

// profile returns the labels and taints that the spare is to get, or nil for kubeadm's own.
func (e *Entry) profile(ctx context.Context, s *joinFacts) (*kube.Profile, error) {
	if e.Like == "" {
		return nil, nil
	}
	profile, err := e.findProfile(ctx, s)
	if profile != nil && profile.ControlPlane() != e.controlPlane() {
		err = state.Permanent(fmt.Errorf("%s is no %s, so %s cannot be like it", e.Like, e.Role, s.spare.Name))
	}
	return profile, err
}

func (e *Entry) findProfile(ctx context.Context, s *joinFacts) (*kube.Profile, error) {
	departure, err := departureOf(ctx, s.client, e.Like)
	var model *kube.Node
	if err == nil && e.Like != s.spare.Name {
		_, model, err = findNode(ctx, e.site, e.Like)
	}
	switch {
	case err != nil:
		return nil, err
	case model != nil && !departure.Covers(model):
		return new(model.Profile()), nil
	case departure != nil && departure.Profile != nil:
		return departure.Profile, nil
	case e.Like == s.spare.Name && s.node != nil:
		return nil, nil // it has been applied, and then forgotten
	}
	return nil, state.Permanent(fmt.Errorf("%s has no labels or taints to pass on: it is no Node, and orchd never removed one of that name", e.Like))
}

func departureOf(ctx context.Context, client *kube.Client, name string) (*kube.Departure, error) {
	ledger, err := client.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.Departure(name)
}
