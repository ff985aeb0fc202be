package etcdstate

import (
	"context"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdRedundantKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "etcd.redundant",
		Doc:    "A pre-check: warns where the plan's reboots will pause the API, and refuses to reboot one of two etcd members.",
		Traits: state.Looks,
		New:    func() state.State { return &redundant{site: s} },
	}
}

type redundant struct {
	state.Probe

	AllowDowntime bool `yaml:"allow_downtime" doc:"Accept that etcd with two members stops while either reboots."`

	site *site.Site
}

// StepTraits gives the consent to the steps that have no allow_downtime of their own.
func (r *redundant) StepTraits() state.Traits {
	return kit.TraitIf(r.AllowDowntime, state.AcceptsDowntime)
}

func (r *redundant) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	// A host whose member the run removes is etcd.member_removed's to judge.
	down := slices.DeleteFunc(call.Run.HostsWith(state.RestartsControlPlane|state.StopsControlPlane),
		func(h *state.Host) bool { return call.Run.Does(state.RemovesMember, h) })
	sole := site.SoleControlPlane(call.Run, down...)
	if sole != "" {
		call.Warn("%s", sole)
	}
	if len(etcdHosts(down)) == 0 {
		return kit.Satisfied("no etcd member reboots")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	membership, err := confirmedMembership(ctx, r.site, call)
	if err != nil {
		return state.Verdict{}, err
	}
	voters := len(membership.Voters())
	if err := membership.CheckSpare(); err != nil {
		return state.Verdict{}, err
	}
	warning, err := site.Downtime(voters, r.AllowDowntime)
	if err != nil {
		return state.Verdict{}, err
	}
	if warning != "" {
		if sole == "" || voters > 1 {
			call.Warn("%s", warning)
		}
		return kit.Satisfied("the API will pause")
	}
	return kit.Satisfied(fmt.Sprintf("%d voters can spare one", voters))
}

// confirmedMembership waits, for as long as ctx allows, for a member list that a quorum confirms.
func confirmedMembership(ctx context.Context, s *site.Site, reporter state.Reporter) (*site.Membership, error) {
	var membership *site.Membership
	err := site.Poll(ctx, reporter, func() (err error) {
		if membership, err = s.Membership(ctx); err != nil {
			return err
		}
		return membership.Unconfirmed
	})
	return membership, err
}
