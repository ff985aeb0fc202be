package etcdstate

import (
	"context"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/states/site"
)

type redundant struct {
	state.Probe

	AllowDowntime bool `yaml:"allow_downtime" doc:"Accept that etcd with two members stops while either reboots."`

	site *site.Site
}

func (r *redundant) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	// An upgrade restarts the same services as a reboot.
	rebooted := slices.Concat(call.Run.Uses["host.reboot"], call.Run.Uses["kubeadm.upgrade_control_plane"], call.Run.Uses["kubeadm.upgrade_kubelet"])
	sole := site.SoleControlPlane(call.Run, rebooted...)
	if sole != "" {
		call.Warn("%s", sole)
	}
	if len(etcdHosts(rebooted)) == 0 {
		return satisfied("no etcd member reboots")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	membership, err := confirmedMembership(ctx, r.site, call)
	if err != nil {
		return state.Verdict{}, err
	}
	voters := len(membership.Voters())
	warning, err := site.Downtime(voters, r.AllowDowntime)
	if err != nil {
		return state.Verdict{}, err
	}
	if warning != "" {
		if sole == "" || voters > 1 {
			call.Warn("%s", warning)
		}
		return satisfied("the API will pause")
	}
	return satisfied(fmt.Sprintf("%d voters can spare one", voters))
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
