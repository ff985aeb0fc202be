package rescuestate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/internal/triage"
	"orchd/states/site"
)

func rescueRejoinedKind(s *site.Site) kit.Kind {
	return onHost("rescue.rejoined", "Adds the host to etcd as a learner, which costs no quorum, starts it, and makes it a voter once it has caught up.",
		func() state.State { return &rejoined{step{s, triage.Replace, "join etcd afresh"}} })
}

type rejoined struct{ step }

func (r *rejoined) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	member, manifest, err := triage.ReadPod(ctx, r.site.SSH(call.Host), layout.Etcd)
	if err != nil {
		return state.Outcome{}, err
	}
	launched := false
	err = r.awaitEtcd(ctx, call, func(ctx context.Context, cluster *etcd.Cluster) error {
		roster, err := cluster.Roster(ctx)
		if err := cmp.Or(err, roster.Unconfirmed); err != nil {
			return err
		}
		entry, listed := entryWith(roster.Members, peerURLs(member))
		if listed && !launched {
			if err := r.launch(ctx, call, member, manifest, roster.Members); err != nil {
				return state.Permanent(err)
			}
			launched = true
		}
		return cluster.Talk(ctx, func(line etcd.Line) error {
			if err := liftOrphanedAlarms(ctx, line, roster); err != nil {
				return err
			}
			return advance(ctx, line, entry, peerURLs(member))
		})
	})
	if err == nil {
		err = kit.Await(ctx, call, patience, func(ctx context.Context) error { return r.healthy(ctx, call, layout.Etcd) })
	}
	return changed("a voter again", err)
}

// changeTimeout bounds one change of the membership. etcd never answers one that reaches
// the leader before it has applied the last, so it must be asked again.
const changeTimeout = 15 * time.Second

// advance takes the next step toward a voter, and returns nil once the member is one.
func advance(ctx context.Context, line etcd.Line, entry etcd.Member, urls []string) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	switch {
	case entry.ID == 0:
		if _, err := line.MemberAddAsLearner(ctx, urls); err != nil {
			return fmt.Errorf("etcd to take in a learner: %w", err)
		}
		return errors.New("the learner to start")
	case entry.Learner:
		if _, err := line.MemberPromote(ctx, uint64(entry.ID)); err != nil {
			return fmt.Errorf("the learner to catch up: %w", err)
		}
	}
	return nil
}

func (r *rejoined) launch(ctx context.Context, call *state.Call, member settings.Pod, manifest []byte, members []etcd.Member) error {
	own, _ := entryWith(members, peerURLs(member))
	peers := peerEntries(member.Flags["name"], peerURLs(member))
	for _, other := range slices.DeleteFunc(slices.Clone(members), func(m etcd.Member) bool { return m.ID == own.ID }) {
		peers = append(peers, peerEntries(cmp.Or(other.Name, other.ID.String()), other.PeerURLs)...)
	}
	manifest, err := asJoiner(manifest, strings.Join(peers, ","))
	if err != nil {
		return err
	}
	// What is left of the old pod would keep the new one from starting.
	if _, err := r.run(ctx, call, `mkdir -p "${note%/*}"; [ -e "$note" ] || climb 0`, env{"ORCHD_POD": layout.Etcd}, manifestLine(layout.Etcd, manifest)); err != nil {
		return err
	}
	return r.start(ctx, call)
}

// liftOrphanedAlarms lifts those whose cause has been expelled, and which would stop the cluster for good. CORRUPT may name a sound member.
func liftOrphanedAlarms(ctx context.Context, line etcd.Line, roster etcd.Roster) error {
	alarms, err := triage.Alarms(ctx, line)
	for _, alarm := range alarms {
		if _, listed := roster.Member(alarm.Member); !listed || alarm.Kind != etcd.NoSpace {
			_, failure := line.AlarmDisarm(ctx, &clientv3.AlarmMember{MemberID: uint64(alarm.Member), Alarm: pb.AlarmType(pb.AlarmType_value[alarm.Kind])})
			err = errors.Join(err, failure)
		}
	}
	return err
}
