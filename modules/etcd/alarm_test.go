package etcd

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/modules/etcd/etcdtest"
)

func raise(t *testing.T, c *Cluster, through Member, id ID, alarm pb.AlarmType) {
	t.Helper()
	must(t, c.call(t.Context(), through, func(ctx context.Context, s *session) error {
		_, err := pb.NewMaintenanceClient(s.conn).Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: uint64(id), Alarm: alarm})
		return err
	}))
}

func hasGone(t *testing.T, client *clientv3.Client, id ID) bool {
	answer, err := client.MemberList(t.Context(), clientv3.WithSerializable())
	if err != nil {
		t.Error(err)
		return false
	}
	_, listed := newRoster(answer).Member(id)
	return !listed
}

func TestAMemberTakesItsAlarmAlong(t *testing.T) {
	t.Parallel()
	for _, alarm := range []pb.AlarmType{pb.AlarmType_CORRUPT, pb.AlarmType_NOSPACE} {
		ctx, servers := t.Context(), etcdtest.Start(t, 3, false)
		c := connect(servers.Endpoints()...)
		roster := rosterOf(t, c)
		bad, good := roster.Members[0], roster.Members[1]
		raise(t, c, good, bad.ID, alarm)
		if _, err := servers.Client(1).Put(ctx, "a", "b"); !RefusesWrites(err) {
			t.Fatalf("a write during %s: %v", alarm, err)
		}

		err := remove(t, c, good.ID)
		if wantText(t, err, "the alarm is that of m0"); errors.Is(err, ErrWouldLoseQuorum) {
			t.Errorf("the quorum is blamed: %v", err)
		}
		if alarm == pb.AlarmType_CORRUPT {
			_, err := c.SaveSnapshot(ctx, Roster{Members: []Member{bad}}, filepath.Join(t.TempDir(), "a.db"))
			wantText(t, err, "CORRUPT")
		}

		must(t, remove(t, c, bad.ID))
		if _, err := servers.Client(1).Put(ctx, "a", "b"); err != nil || len(rosterOf(t, c).Members) != 2 {
			t.Fatalf("a write after the removal: %v", err)
		}

		t.Log("a removal that was cut short before it cleared the alarm is finished")
		raise(t, c, good, bad.ID, alarm)
		must(t, remove(t, c, bad.ID))
		must(t, c.Check(ctx, good))
	}
}

func TestTheDataDecidesWhereAnAlarmBlamesTheWrongMember(t *testing.T) {
	t.Parallel()
	servers := etcdtest.Start(t, 3, false)
	c := connect(servers.Endpoints()...)
	members := rosterOf(t, c).Members
	servers.Corrupt(0)
	raise(t, c, members[2], members[1].ID, pb.AlarmType_CORRUPT)

	wantText(t, remove(t, c, members[1].ID), "their data differs")
	c.options.Route = func(member Member) DialFunc {
		if member.ID == members[0].ID && hasGone(t, servers.Client(1), member.ID) {
			t.Error("the removed member is called")
		}
		return dial
	}
	must(t, remove(t, c, members[0].ID))
	must(t, c.Check(t.Context(), members[1]))
}

func TestAnAlarmThatNamesNobodyGoesOnlyIfTheOthersAgree(t *testing.T) {
	t.Parallel()
	servers := etcdtest.Start(t, 3, false)
	c := connect(servers.Endpoints()...)
	members := rosterOf(t, c).Members
	servers.Corrupt(2)
	raise(t, c, members[0], 0, pb.AlarmType_CORRUPT)

	wantText(t, remove(t, c, members[1].ID), "their data differs")
	must(t, remove(t, c, members[2].ID))
	must(t, c.Check(t.Context(), members[0]))

	raise(t, c, members[0], 0, pb.AlarmType_CORRUPT)
	wantText(t, remove(t, c, members[1].ID), "too few of the other members")
}
