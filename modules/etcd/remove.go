package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// Errors of Remove and CheckRemoval, to test with errors.Is.
var (
	// ErrLastMember says that the member is the only voter.
	ErrLastMember = errors.New("it is the last etcd member")
	// ErrWouldLoseQuorum says that too few of the other voters are healthy.
	ErrWouldLoseQuorum = errors.New("etcd would lose its quorum")
	// ErrUnverified says that the removal was asked for and may have happened. After any other error it has not.
	ErrUnverified = errors.New("the removal is not confirmed")
)

const settlePause = 250 * time.Millisecond

// CheckRemoval returns the healthy voters that would remain without the member, or why it must stay.
// The member's own health does not count: one that only we cannot reach may be holding up the quorum.
// Nor does an alarm that goes with it.
func (c *Cluster) CheckRemoval(ctx context.Context, roster Roster, id ID) ([]Member, error) {
	if roster.Unconfirmed != nil {
		return nil, roster.Unconfirmed
	}
	others, alarms := c.Others(ctx, roster, id).apartFromAlarms()
	if others.Count() == 0 {
		return nil, ErrLastMember
	}
	if !others.SurviveRemoval() {
		fault := others.Faults[0]
		return nil, fmt.Errorf("%w: %d of the %d remaining voters would be healthy, and %d must be; member %s: %w",
			ErrWouldLoseQuorum, len(others.Healthy), others.Count(), Majority(others.Count()), fault.Member, fault.Err)
	}
	if err := c.checkAlarmsLeave(ctx, roster, id, others, alarms); err != nil {
		return nil, err
	}
	return others.Healthy, nil
}

// Remove takes the member out of the cluster through a survivor, and reads the list back.
// It moves the leadership first, clears the member's alarms last, and succeeds if the member is already gone.
//
// etcd refuses for some seconds after a peer has reconnected. Remove then calls waiting
// and starts over, checks included, for as long as ctx allows.
func (c *Cluster) Remove(ctx context.Context, id ID, waiting func(cause error)) error {
	for {
		err := c.removeOnce(ctx, id)
		if !errors.Is(err, rpctypes.ErrUnhealthy) {
			return err
		}
		waiting(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(settlePause):
		}
	}
}

func (c *Cluster) removeOnce(ctx context.Context, id ID) error {
	roster, err := c.confirmedRoster(ctx)
	if err != nil {
		return err
	}
	member, listed := roster.Member(id)
	if !listed {
		return c.disarmAfter(ctx, roster, id)
	}
	survivors, err := c.CheckRemoval(ctx, roster, id)
	if err != nil {
		return err
	}
	if roster.Leader == id {
		if err := c.MoveLeader(ctx, member, survivors[0]); err != nil {
			return err
		}
	}
	err = c.call(ctx, survivors[0], func(ctx context.Context, s *session) error {
		if err := s.remove(ctx, id); err != nil {
			return err
		}
		return s.checkGone(ctx, id)
	})
	if err != nil {
		return fmt.Errorf("through member %s: %w", survivors[0], err)
	}
	// Nothing more is asked of it: a request for its hash makes it panic as it ends.
	roster.Members = slices.DeleteFunc(slices.Clone(roster.Members), func(m Member) bool { return m.ID == id })
	return c.disarmAfter(ctx, roster, id)
}

func (s *session) remove(ctx context.Context, id ID) error {
	_, err := s.MemberRemove(ctx, uint64(id))
	switch {
	case err == nil, errors.Is(err, rpctypes.ErrMemberNotFound):
		return nil
	case errors.Is(err, rpctypes.ErrUnhealthy), errors.Is(err, rpctypes.ErrMemberNotEnoughStarted):
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnverified, plainly(err))
}

func (s *session) checkGone(ctx context.Context, id ID) error {
	answer, err := s.MemberList(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnverified, plainly(err))
	}
	if member, listed := newRoster(answer).Member(id); listed {
		return fmt.Errorf("%w: member %s is still listed", ErrUnverified, member)
	}
	return nil
}
