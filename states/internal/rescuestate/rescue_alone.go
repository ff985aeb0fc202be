package rescuestate

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueAloneKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "rescue.alone",
		Doc:    "Fails if an etcd member that was silent at the diagnosis has come back, or the old cluster has, so that a late resume makes no second cluster.",
		Traits: state.Looks | state.Health,
		New:    func() state.State { return &alone{site: s} },
	}
}

type alone struct {
	state.Probe

	site *site.Site
}

func (a *alone) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	const peerPort, dialTimeout = "2380", 1500 * time.Millisecond
	founders := getting(call, triage.Found)
	if len(founders) == 0 {
		return kit.Satisfied("no cluster is founded")
	}
	if err := a.site.SSH(founders[0]).CheckLogin(ctx); err != nil {
		return state.Verdict{}, err
	}
	var dials errgroup.Group
	for _, h := range getting(call, triage.Survive) {
		if h.Facts[triage.QuorateFact] == "" && h.Facts[triage.UndoesFact] == "" {
			dials.Go(func() error { return a.checkNotRevived(ctx, &state.Call{Run: call.Run, Host: h}) })
		}
	}
	dialling, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	for _, h := range call.Run.Hosts {
		if !h.HasRole(state.RoleEtcd) || h.Up && h.LoginError == "" {
			continue
		}
		dials.Go(func() error {
			if conn, err := a.site.DialFrom(founders[0])(dialling, net.JoinHostPort(cmp.Or(h.Facts[triage.AddressFact], h.Address, h.Name), peerPort)); err == nil {
				_ = conn.Close()
				return state.Permanent(fmt.Errorf("etcd runs on %s, which was taken to be off; `orchd rescue` looks afresh", h.Name))
			}
			return nil
		})
	}
	if err := dials.Wait(); err != nil {
		return state.Verdict{}, err
	}
	return kit.Satisfied("no other member answers")
}

func (a *alone) checkNotRevived(ctx context.Context, call *state.Call) error {
	on := step{site: a.site}
	if isOld := on.runInData(ctx, call, `[ ! -e "$run/swapped" ]`, "") == nil; isOld && on.healthy(ctx, call, layout.Etcd) == nil {
		return state.Permanent(fmt.Errorf("etcd on %s has a quorum again; `orchd rescue` looks afresh", call.Host.Name))
	}
	return nil
}
