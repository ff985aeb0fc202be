package etcdstate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdMemberRemovedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "etcd.member_removed",
		Doc:    "Removes the host's etcd member through a survivor, unless it is the last or the quorum needs it. The host may be down.",
		Scope:  state.Targeted,
		Traits: state.Disrupts | state.RemovesMember,
		New:    func() state.State { return &memberRemoved{site: s, Timeout: time.Minute} },
	}
}

const memberKey = "member"

type memberRemoved struct {
	Timeout time.Duration `yaml:"timeout" doc:"How long to wait until etcd can spare the member."`

	site *site.Site
}

func (m *memberRemoved) Validate() error { return kit.Positive("timeout", m.Timeout) }

func (m *memberRemoved) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if err := m.site.RequireEtcd(); err != nil {
		return state.Verdict{}, err
	}
	if !m.site.MayBeMember(call.Host) {
		return kit.Satisfied(notMember)
	}
	var verdict state.Verdict
	if err := kit.Await(ctx, call, m.Timeout, func(ctx context.Context) (err error) { verdict, err = m.look(ctx, call.Host); return err }); err != nil {
		return state.Verdict{}, fmt.Errorf("cannot remove the etcd member of %s: %w", call.Host.Name, err)
	}
	return verdict, nil
}

func (m *memberRemoved) look(ctx context.Context, h *state.Host) (state.Verdict, error) {
	membership, member, err := checkRemoval(ctx, m.site, h)
	if err != nil {
		return state.Verdict{}, err
	}
	if member == nil {
		return lookForOrphanedAlarm(ctx, membership)
	}
	return state.Verdict{Note: fmt.Sprintf("remove member %s", member), Memo: state.Memo{memberKey: member.ID.String()}}, nil
}

// lookForOrphanedAlarm finds what a removal has left that was cut short. It would stop every write for good.
func lookForOrphanedAlarm(ctx context.Context, membership *site.Membership) (state.Verdict, error) {
	for _, through := range membership.Voters() {
		alarms, err := membership.Cluster.Alarms(ctx, through)
		for _, alarm := range alarms {
			if _, listed := membership.Member(alarm.Member); !listed {
				return state.Verdict{Note: "clear the alarm of a member that has gone", Memo: state.Memo{memberKey: alarm.Member.String()}}, nil
			}
		}
		if err == nil {
			break
		}
	}
	return kit.Satisfied(notMember)
}

// Apply goes by the ID alone, so that a repeat cannot remove a new member at the same address.
func (m *memberRemoved) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	id, err := etcd.ParseID(call.Memo[memberKey])
	if err != nil {
		return state.Outcome{}, state.Permanent(err)
	}
	done, err := m.site.TakeTurn(ctx, call)
	if err != nil {
		return state.Outcome{}, kit.Refused(err)
	}
	defer done()
	ctx, cancel := context.WithTimeout(ctx, m.Timeout)
	defer cancel()

	asked := false
	err = site.Poll(ctx, call, func() error {
		cluster, err := m.site.Etcd(ctx)
		if err == nil {
			err = m.site.CheckNotOvertaken(ctx)
		}
		if err == nil {
			err = cluster.Remove(ctx, id, func(cause error) { call.Waiting("etcd to settle: %v", cause) })
		}
		asked = asked || errors.Is(err, etcd.ErrUnverified)
		return permanentIfLast(err)
	})
	switch {
	case err == nil:
		return state.Outcome{Changed: true, Note: fmt.Sprintf("removed member %s", id)}, nil
	case asked:
		return state.Outcome{}, fmt.Errorf("etcd member %s may or may not be removed; `orchd resume` looks again: %w", id, err)
	}
	return state.Outcome{}, fmt.Errorf("%w to remove etcd member %s: %w", state.ErrRefused, id, err)
}

// permanentIfLast marks the refusal that waiting does not mend.
func permanentIfLast(err error) error {
	if errors.Is(err, etcd.ErrLastMember) {
		return state.Permanent(err)
	}
	return err
}

// lostQuorumAdvice says what is left to do once the quorum is lost.
func lostQuorumAdvice(snapshots snapshotStore) string {
	const advice = "no member can be removed without one: bring members back, or run `orchd rescue`, which goes on from a survivor, from a backup, or from "
	if saved, err := snapshots.list(); err == nil && len(saved) > 0 {
		return advice + "the newest snapshot, " + saved[len(saved)-1]
	}
	return advice + "a snapshot (there is none of this cluster in " + snapshots.dir + ")"
}
