package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// RefusesWrites reports whether an error, also one that an API server passes on, comes of an alarm.
func RefusesWrites(err error) bool {
	return err != nil && (strings.Contains(err.Error(), rpctypes.ErrCorrupt.Error()) || strings.Contains(err.Error(), rpctypes.ErrNoSpace.Error()))
}

// An alarmed is the fault of a member that is in the quorum, but takes no write.
type alarmed []*pb.AlarmMember

func (a alarmed) Error() string {
	if a[0].Alarm == pb.AlarmType_NOSPACE {
		return fmt.Sprintf("member %s has raised the alarm NOSPACE (`orchd run defrag` makes room, and lifts it)", ID(a[0].MemberID))
	}
	if a[0].MemberID == 0 {
		return fmt.Sprintf("etcd has raised the alarm %s without naming a member (compare `etcdctl endpoint hashkv --cluster`, mend the cause, then `etcdctl alarm disarm`)", a[0].Alarm)
	}
	return fmt.Sprintf("member %s has raised the alarm %s (mend its cause, then `etcdctl alarm disarm`)", ID(a[0].MemberID), a[0].Alarm)
}

func (s *session) alarms(ctx context.Context) (alarmed, error) {
	list, err := s.AlarmList(ctx)
	if err != nil {
		return nil, fmt.Errorf("it cannot list the alarms: %w", plainly(err))
	}
	return list.Alarms, nil
}

// checkNotCorrupt fails if an alarm says so of this very member.
func (s *session) checkNotCorrupt(ctx context.Context) error {
	alarms, err := s.alarms(ctx)
	if i := slices.IndexFunc(alarms, func(a *pb.AlarmMember) bool { return ID(a.MemberID) == s.member && a.Alarm == pb.AlarmType_CORRUPT }); i >= 0 {
		return alarms[i : i+1]
	}
	return err
}

// apartFromAlarms counts as healthy those whose only fault is an alarm, and returns the alarms.
func (o Others) apartFromAlarms() (_ Others, alarms alarmed) {
	faults := o.Faults
	o.Faults = nil
	for _, fault := range faults {
		if raised, ok := errors.AsType[alarmed](fault.Err); ok {
			alarms, o.Healthy = raised, append(o.Healthy, fault.Member)
		} else {
			o.Faults = append(o.Faults, fault)
		}
	}
	return o, alarms
}

// checkAlarmsLeave fails unless each alarm loses its cause once the member has gone.
func (c *Cluster) checkAlarmsLeave(ctx context.Context, roster Roster, id ID, others Others, alarms alarmed) error {
	for i, alarm := range alarms {
		owner, listed := roster.Member(ID(alarm.MemberID))
		allAnswer := alarm.Alarm == pb.AlarmType_CORRUPT && len(others.Faults) == 0 && len(others.Healthy) >= 2
		var differ error
		if allAnswer {
			differ = c.checkSameData(ctx, others.Healthy)
		}
		switch {
		// A leader whose own data is corrupt blames a sound follower.
		case listed && owner.ID != id && (!allAnswer || differ != nil || c.agrees(ctx, roster, id, owner)):
			return fmt.Errorf("the alarm is that of %s, which would stay: %w", owner, alarms[i:])
		case differ != nil:
			return fmt.Errorf("%w: %w", differ, alarms[i:])
		case alarm.MemberID == 0 && !allAnswer:
			return fmt.Errorf("too few of the other members answer to show that their data is sound: %w", alarms[i:])
		}
	}
	return nil
}

// agrees reports whether the member answers, and has the same data as the other.
func (c *Cluster) agrees(ctx context.Context, roster Roster, id ID, other Member) bool {
	member, listed := roster.Member(id)
	return listed && c.checkSameData(ctx, []Member{member, other}) == nil
}

// checkSameData needs no common revision, since nothing is written during an alarm.
func (c *Cluster) checkSameData(ctx context.Context, members []Member) error {
	hashes := make([]uint32, len(members))
	for i, member := range members {
		err := c.call(ctx, member, func(ctx context.Context, s *session) error {
			answer, err := s.HashKV(ctx, "", 0)
			if err == nil {
				hashes[i] = answer.Hash
			}
			return plainly(err)
		})
		if err != nil {
			return fmt.Errorf("member %s gives no hash of its data: %w", member, err)
		}
		if hashes[i] != hashes[0] {
			return fmt.Errorf("members %s and %s would stay, and their data differs", members[0], member)
		}
	}
	return nil
}

// disarmAfter clears the alarms that a removed member has left. They would stop every write for good.
func (c *Cluster) disarmAfter(ctx context.Context, roster Roster, id ID) error {
	others, alarms := c.Others(ctx, roster, id).apartFromAlarms()
	if len(alarms) == 0 {
		return nil
	}
	if err := c.checkAlarmsLeave(ctx, roster, id, others, alarms); err != nil {
		return fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	return c.call(ctx, others.Healthy[0], func(ctx context.Context, s *session) error {
		for _, alarm := range alarms {
			if _, err := s.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
				return fmt.Errorf("%w: its alarm %s is still raised: %w", ErrUnverified, alarm.Alarm, plainly(err))
			}
		}
		return nil
	})
}
