package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"

	"orchd/modules/etcd/hedge"
)

// ErrNoQuorum says that members answer, but none of them is in touch with a majority.
var ErrNoQuorum = errors.New("etcd has no quorum")

// A Roster is the member list at one moment.
type Roster struct {
	ClusterID ID
	// Members are sorted by name.
	Members []Member
	// Leader is zero in an unconfirmed roster.
	Leader ID
	// Unconfirmed wraps ErrNoQuorum where the list is only what one member remembers.
	Unconfirmed error
}

// Member returns the member with that ID.
func (r Roster) Member(id ID) (Member, bool) {
	i := slices.IndexFunc(r.Members, func(m Member) bool { return m.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return r.Members[i], true
}

// Voters returns the members that count toward the size of the quorum, started or not.
func (r Roster) Voters() []Member {
	return slices.DeleteFunc(slices.Clone(r.Members), func(m Member) bool { return m.Learner })
}

// Roster lists the members. It fails only if no member answers at all.
func (c *Cluster) Roster(ctx context.Context) (Roster, error) {
	var remembered atomic.Pointer[Roster]
	roster, err := hedge.First(ctx, c.endpoints(), func(ctx context.Context, at endpoint) (Roster, error) {
		roster, err := c.rosterAt(ctx, at, &remembered)
		if err != nil {
			return Roster{}, fmt.Errorf("%s: %w", at.url, err)
		}
		return roster, nil
	}, nil)
	if err != nil {
		if remembered.Load() == nil {
			return Roster{}, fmt.Errorf("no etcd member answers: %w", err)
		}
		roster = *remembered.Load()
		roster.Unconfirmed = fmt.Errorf("%w: %w", ErrNoQuorum, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if roster.Unconfirmed == nil || c.members == nil {
		c.members = roster.Members
	}
	return roster, nil
}

// rosterAt returns the list that a quorum confirms. It first stores the member's own, in case none does.
func (c *Cluster) rosterAt(ctx context.Context, at endpoint, remembered *atomic.Pointer[Roster]) (Roster, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s, err := c.open(ctx, at)
	if err != nil {
		return Roster{}, err
	}
	defer s.close()

	remembered.Store(&s.remembers)
	answer, err := s.MemberList(clientv3.WithRequireLeader(ctx))
	if err != nil {
		return Roster{}, plainly(err)
	}
	roster := newRoster(answer)
	if _, listed := roster.Member(s.member); !listed {
		return Roster{}, errRemoved
	}
	status, err := s.Status(ctx, "")
	if err != nil {
		return Roster{}, plainly(err)
	}
	if roster.Leader = ID(status.Leader); roster.Leader == 0 {
		return Roster{}, errors.New("a leader is being elected")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preferred = at.url
	return roster, nil
}

func newRoster(answer *clientv3.MemberListResponse) Roster {
	roster := Roster{ClusterID: ID(answer.Header.ClusterId)}
	for _, m := range answer.Members {
		roster.Members = append(roster.Members, Member{ID(m.ID), m.Name, m.PeerURLs, m.ClientURLs, m.IsLearner})
	}
	slices.SortFunc(roster.Members, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return roster
}

// confirmedRoster is Roster for decisions that must not rest on an old list.
func (c *Cluster) confirmedRoster(ctx context.Context) (Roster, error) {
	roster, err := c.Roster(ctx)
	return roster, cmp.Or(err, roster.Unconfirmed)
}
