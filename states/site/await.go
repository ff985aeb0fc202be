package site

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
)

const pollInterval = 250 * time.Millisecond

// Poll calls look until it succeeds, fails for good or ctx ends, and then returns the last real cause.
func Poll(ctx context.Context, reporter state.Reporter, look func() error) error {
	var cause error
	for {
		err := look()
		if err == nil || errors.Is(err, state.ErrPermanent) {
			return err
		}
		// A look that the deadline cut short says less than the one before it.
		if cause == nil || !expired(ctx) {
			cause = err
			reporter.Waiting("%v", cause)
		}
		select {
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return fmt.Errorf("%w (%w)", cause, ctx.Err())
			}
			return cause
		case <-time.After(pollInterval):
		}
	}
}

// expired is true from the deadline on; gRPC can notice it a moment before ctx does.
func expired(ctx context.Context) bool {
	deadline, bounded := ctx.Deadline()
	return ctx.Err() != nil || bounded && !time.Now().Before(deadline)
}

// AwaitMember waits, for as long as ctx allows, until h's own member is healthy. It returns nil for a non-member.
func (s *Site) AwaitMember(ctx context.Context, call *state.Call, h *state.Host) error {
	return Poll(ctx, call, func() error {
		_, err := s.checkMember(ctx, h, mustBeMember(call.Run, h))
		return err
	})
}

// CheckMember looks once whether h's own member is healthy. It returns nil for a non-member.
func (s *Site) CheckMember(ctx context.Context, h *state.Host) error {
	_, err := s.HealthyMember(ctx, h)
	return err
}

// HealthyMember is CheckMember that also returns the member, or nil for a non-member.
func (s *Site) HealthyMember(ctx context.Context, h *state.Host) (*etcd.Member, error) {
	return s.checkMember(ctx, h, h.HasRole(state.RoleEtcd))
}

func (s *Site) checkMember(ctx context.Context, h *state.Host, required bool) (*etcd.Member, error) {
	membership, member, err := s.findMember(ctx, h, required)
	if member == nil {
		return nil, err
	}
	if err := membership.Cluster.Check(ctx, *member); err != nil {
		return nil, errors.New(membership.Describe(etcd.Fault{Member: *member, Err: err}))
	}
	return member, nil
}

// findMember returns a nil member for a non-member, which is an error if one is required.
func (s *Site) findMember(ctx context.Context, h *state.Host, required bool) (*Membership, *etcd.Member, error) {
	if !s.MayBeMember(h) {
		return nil, nil, nil
	}
	membership, err := s.Membership(ctx)
	if err != nil {
		return nil, nil, err
	}
	member, err := membership.Of(h)
	switch {
	case err == nil:
		return membership, &member, nil
	case !errors.Is(err, etcd.ErrNotMember):
		return nil, nil, err
	case required:
		return nil, nil, fmt.Errorf("%s should be an etcd member, but no member has its peer address there", h.Name)
	}
	return nil, nil, nil
}

// mustBeMember reports whether h was a member when the run began, and the run does not remove it.
func mustBeMember(run *state.Run, h *state.Host) bool {
	return h.HasRole(state.RoleEtcd) && !does(run, state.RemovesMember, h)
}
