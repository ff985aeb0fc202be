package etcd

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"orchd/modules/etcd/etcdtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantText(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// eventually rides out an election.
func eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(etcdtest.Patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func connect(endpoints ...string) *Cluster {
	return New(Options{Endpoints: endpoints, Dial: dial, Route: func(Member) DialFunc { return dial }})
}

func rosterOf(t *testing.T, c *Cluster) (roster Roster) {
	t.Helper()
	eventually(t, func() (err error) { roster, err = c.confirmedRoster(t.Context()); return err })
	return roster
}

func remove(t *testing.T, c *Cluster, id ID) error { return c.Remove(t.Context(), id, func(error) {}) }

func TestFromThreeMembersToOne(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), etcdtest.Start(t, 3, false)
	c := connect(servers.Endpoints()[0])
	members := rosterOf(t, c).Members

	t.Log("the first contact dies: the others are known, and neither can be spared")
	servers.Stop(0)
	eventually(t, func() error { return errors.Join(c.Check(ctx, members[1]), c.Check(ctx, members[2])) })
	roster := rosterOf(t, c)
	others := c.Others(ctx, roster, members[1].ID)
	if others.SurviveHalt() || len(others.Faults) != 1 || !c.Others(ctx, roster, members[0].ID).SurviveHalt() {
		t.Fatalf("with m0 down, the others of m1 are %+v", others)
	}
	wantText(t, others.Faults[0].Err, "connection refused")
	wantIs(t, remove(t, c, members[1].ID), ErrWouldLoseQuorum)

	t.Log("it is seen at the first look after its return")
	servers.Restart(0)
	if err := c.Check(ctx, members[0]); err != nil {
		// Its return can set off an election, and then it is the member itself that answers so.
		wantText(t, err, "leader changed")
		eventually(t, func() error { return c.Check(ctx, members[0]) })
	}

	t.Log("only the leader can hand over")
	leader := servers.Leader()
	next := (leader + 1) % 3
	wantText(t, c.MoveLeader(ctx, members[next], members[leader]), "not leader")
	must(t, c.MoveLeader(ctx, members[leader], members[next]))
	if got := rosterOf(t, c).Leader; got != members[next].ID {
		t.Fatalf("%s leads, want %s", got, members[next])
	}

	t.Log("the leader goes, then the next: two become one")
	for want := 2; want > 0; want-- {
		id := rosterOf(t, c).Leader
		must(t, remove(t, c, id))
		must(t, remove(t, c, id))
		if roster = rosterOf(t, c); len(roster.Members) != want || roster.Leader == id {
			t.Fatalf("after removing %s: %+v", id, roster)
		}
	}
	must(t, c.Check(ctx, roster.Members[0]))
	wantIs(t, remove(t, c, roster.Leader), ErrLastMember)
}

// removeWhileSettling removes a member of a new cluster, and calls refused each time that etcd refuses.
// It does so only for five seconds after a peer connects, so a stalled machine gets another cluster.
func removeWhileSettling(t *testing.T, refused func(*etcdtest.Cluster)) (*etcdtest.Cluster, *Cluster, error) {
	t.Helper()
	for range 3 {
		servers := etcdtest.Start(t, 3, true)
		c, waited := connect(servers.Endpoints()...), false
		ctx, cancel := context.WithTimeout(t.Context(), etcdtest.Patience)
		err := c.Remove(ctx, rosterOf(t, c).Members[2].ID, func(cause error) {
			wantText(t, cause, "unhealthy cluster")
			waited = true
			refused(servers)
		})
		if cancel(); waited {
			return servers, c, err
		}
		must(t, err)
	}
	t.Fatal("the removal never waited")
	return nil, nil, nil
}

func TestRemovalWaitsUntilEtcdHasSettled(t *testing.T) {
	t.Parallel()
	_, c, err := removeWhileSettling(t, func(*etcdtest.Cluster) {})
	if left := rosterOf(t, c).Members; err != nil || len(left) != 2 {
		t.Fatalf("got %v, left %v", err, left)
	}
}

func TestRemovalChecksTheQuorumAgainAfterItHasWaited(t *testing.T) {
	t.Parallel()
	servers, c, err := removeWhileSettling(t, func(servers *etcdtest.Cluster) { servers.Stop(1) })
	if err == nil || errors.Is(err, ErrUnverified) || errors.Is(err, rpctypes.ErrUnhealthy) || len(rosterOf(t, c).Members) != 3 {
		t.Fatalf("the quorum was not checked again: %v", err)
	}

	t.Log("it goes through once the member is back")
	servers.Restart(1)
	ctx, cancel := context.WithTimeout(t.Context(), etcdtest.Patience)
	defer cancel()
	id := rosterOf(t, c).Members[2].ID
	eventually(t, func() error { return c.Remove(ctx, id, func(error) {}) })
	if left := rosterOf(t, c).Members; len(left) != 2 {
		t.Fatalf("left %v", left)
	}
}

// add lists a member that never starts. It asks the leader, since etcd never answers
// a change that gets there before the last one is applied, as a follower's can.
func add(t *testing.T, servers *etcdtest.Cluster, i int, learner bool) ID {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), etcdtest.Patience)
	defer cancel()
	leader := servers.Client(servers.Leader())
	ask := leader.MemberAdd
	if learner {
		ask = leader.MemberAddAsLearner
	}
	answer, err := ask(ctx, []string{servers.UnusedURL(i)})
	must(t, err)
	return ID(answer.Member.ID)
}

func TestLearnersAndUnstartedMembers(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), etcdtest.Start(t, 2, false)
	c := connect(servers.Endpoints()...)
	learner, unstarted := add(t, servers, 2, true), add(t, servers, 3, false)

	roster := rosterOf(t, c)
	healthy, faults := c.Survey(ctx, roster.Members)
	if len(healthy) != 2 || len(faults) != 2 || len(roster.Voters()) != 3 {
		t.Fatalf("healthy %v, faults %v, voters %v", healthy, faults, roster.Voters())
	}
	wantText(t, faults[0].Err, "never started")
	started := healthy[0]
	started.Learner = true
	wantText(t, c.Check(ctx, started), "learner")
	wantIs(t, remove(t, c, healthy[0].ID), ErrWouldLoseQuorum)

	must(t, remove(t, c, learner))
	must(t, remove(t, c, unstarted))
	if left := rosterOf(t, c).Members; len(left) != 2 {
		t.Fatalf("left %v", left)
	}

	t.Log("a member that answers but has no quorum is not healthy")
	servers.Stop(1)
	eventually(t, func() error {
		if status, err := servers.Client(0).Status(ctx, ""); err != nil || status.Leader != 0 {
			return errors.Join(err, errors.New("it still has a leader"))
		}
		return nil
	})
	wantText(t, c.Check(ctx, healthy[0]), "cannot serve a read")
	roster, err := c.Roster(ctx)
	if err != nil || len(roster.Members) != 2 {
		t.Fatalf("got %+v, %v", roster, err)
	}
	wantIs(t, roster.Unconfirmed, ErrNoQuorum)
	wantIs(t, remove(t, c, healthy[1].ID), ErrNoQuorum)
	_, err = c.SaveSnapshot(ctx, roster, filepath.Join(t.TempDir(), "stale.db"))
	wantText(t, err, "current snapshot")
}

func TestASoleMember(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), etcdtest.Start(t, 1, false)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	c := connect("http://"+silent.Addr().String(), servers.Endpoints()[0])
	roster := rosterOf(t, c)
	member := roster.Members[0]

	t.Run("another member or cluster at its address is not taken for it", func(t *testing.T) {
		wantText(t, c.Check(ctx, Member{ID: 7, ClientURLs: member.ClientURLs}), "answers there instead")
		other := connect(member.ClientURLs...)
		other.id = 7
		_, err := other.Roster(ctx)
		wantText(t, err, "belongs to cluster")
	})
	t.Run("an alarm is a fault", func(t *testing.T) {
		must(t, c.call(ctx, member, func(ctx context.Context, s *session) error {
			_, err := pb.NewMaintenanceClient(s.conn).Alarm(ctx,
				&pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: uint64(member.ID), Alarm: pb.AlarmType_NOSPACE})
			return err
		}))
		wantText(t, c.Check(ctx, member), "NOSPACE")
	})
	t.Run("a snapshot is private and leaves nothing else", func(t *testing.T) {
		dir := t.TempDir()
		size, err := c.SaveSnapshot(ctx, roster, filepath.Join(dir, "a.db"))
		must(t, err)
		info, err := os.Stat(filepath.Join(dir, "a.db"))
		must(t, err)
		if entries, _ := os.ReadDir(dir); len(entries) != 1 || info.Mode() != 0o600 || info.Size() != size {
			t.Errorf("entries %v, mode %v, size %d of %d", entries, info.Mode(), info.Size(), size)
		}
	})
}
