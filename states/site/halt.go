package site

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
)

// haltPatience is how long ClearToHalt rides out an election or a blip before it refuses.
const haltPatience = 20 * time.Second

// ClearToHalt is the etcd half of the last check before call.Host goes down. A member waits its turn,
// is refused unless the quorum holds without it, and hands over the leadership. A sole member passes
// with a warning, and so does one of two with allowDowntime. A control plane without a member only waits its turn.
//
// The caller calls done once the host is back or given up. An error wraps state.ErrRefused, and needs no done.
func (s *Site) ClearToHalt(ctx context.Context, call *state.Call, allowDowntime bool) (done func(), err error) {
	nothing := func() {}
	if !mustBeMember(call.Run, call.Host) {
		if _, member, err := s.findMember(ctx, call.Host, false); member == nil && err == nil {
			return s.turnOfAPIServer(ctx, call)
		}
	}
	done, err = s.TakeTurn(ctx, call)
	if err != nil {
		return nothing, fmt.Errorf("%w: %w", state.ErrRefused, err)
	}
	ctx, cancel := context.WithTimeout(ctx, haltPatience)
	defer cancel()
	if err := Poll(ctx, call, func() error { return s.prepareHalt(ctx, call, allowDowntime) }); err != nil {
		done()
		return nothing, fmt.Errorf("%w to take %s down: %w", state.ErrRefused, call.Host.Name, err)
	}
	return done, nil
}

// turnOfAPIServer has control planes go one at a time also where etcd runs elsewhere.
func (s *Site) turnOfAPIServer(ctx context.Context, call *state.Call) (done func(), err error) {
	if !call.Host.HasRole(state.RoleControlPlane) {
		return func() {}, nil
	}
	if done, err = s.TakeTurn(ctx, call); err != nil {
		return func() {}, fmt.Errorf("%w: %w", state.ErrRefused, err)
	}
	return done, nil
}

// TakeTurn waits until no other step of this process is halting or removing a member.
// Two that each checked the quorum alone could lose it together. done may be called more than once.
func (s *Site) TakeTurn(ctx context.Context, reporter state.Reporter) (done func(), err error) {
	select {
	case s.turn <- struct{}{}:
	default:
		reporter.Waiting("another etcd member to finish; they go one at a time")
		select {
		case s.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, fmt.Errorf("another etcd member is still being worked on: %w", ctx.Err())
		}
	}
	return sync.OnceFunc(func() { <-s.turn }), nil
}

func (s *Site) prepareHalt(ctx context.Context, call *state.Call, allowDowntime bool) error {
	membership, member, err := s.findMember(ctx, call.Host, mustBeMember(call.Run, call.Host))
	if member == nil {
		return err
	}
	if membership.Unconfirmed != nil {
		return membership.Unconfirmed
	}
	others := membership.othersInService(ctx, member.ID)
	pauses := !others.SurviveHalt()
	if pauses && len(others.Faults) > 0 {
		return fmt.Errorf("%w: it needs %d of its %d voters, and %d would be left; %s", etcd.ErrWouldLoseQuorum,
			etcd.Majority(others.Voters), others.Voters, len(others.Healthy), membership.Describe(others.Faults...))
	}
	var warning string
	if pauses {
		if warning, err = Downtime(others.Voters, allowDowntime); err != nil {
			return err
		}
	}
	if membership.Leader == member.ID && len(others.Healthy) > 0 {
		if err := membership.Cluster.MoveLeader(ctx, *member, others.Healthy[0]); err != nil {
			return err
		}
	}
	if pauses {
		call.Warn("%s", cmp.Or(SoleControlPlane(call.Run, call.Host), warning))
	}
	return nil
}

// SoleControlPlane returns the warning that is due if the only control plane is among the halted hosts.
// It stands in for that of Downtime, which tells of the same pause.
func SoleControlPlane(run *state.Run, halted ...*state.Host) string {
	planes := slices.DeleteFunc(slices.Clone(run.Hosts), func(h *state.Host) bool { return !h.HasRole(state.RoleControlPlane) || h.Maintenance != "" })
	if len(planes) != 1 || !slices.ContainsFunc(halted, func(h *state.Host) bool { return h.Name == planes[0].Name }) {
		return ""
	}
	return planes[0].Name + " is the only control plane: the Kubernetes API will pause while it is down"
}

// Downtime judges the halt of one voter in a healthy cluster of so many. It returns a warning
// where the API will pause, and an error where that needs the operator's consent.
func Downtime(voters int, allowed bool) (warning string, err error) {
	switch {
	case voters == 1:
		return "etcd has a single member: the Kubernetes API will pause while its host is down", nil
	case voters == 2 && allowed:
		return "etcd has two members: the Kubernetes API will pause while either is down", nil
	case voters == 2:
		return "", state.Permanent(fmt.Errorf(
			"%w: it has two members and needs both; add a third, or accept that the Kubernetes API pauses with allow_downtime=true", etcd.ErrWouldLoseQuorum))
	}
	return "", nil
}
