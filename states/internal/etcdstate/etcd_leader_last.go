package etcdstate

import (
	"context"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func etcdLeaderLastPolicy(s *site.Site) kit.Policy {
	return kit.Policy{
		Name: "etcd.leader_last",
		Doc:  "Holds back the host of the etcd leader until the other members are done, so that the leadership moves only once.",
		New:  func() state.Policy { return &leaderLast{site: s} },
	}
}

// holdLimit ends the wait for members that another policy holds back, perhaps until the leader is done.
const holdLimit = time.Minute

type leaderLast struct{ site *site.Site }

func (p *leaderLast) Admit(ctx context.Context, queue *state.Queue) (state.Ruling, error) {
	all := state.Ruling{Start: queue.Candidates}
	members := etcdHosts(queue.Candidates)
	if !slices.ContainsFunc(members, func(h *state.Host) bool { return othersGoFirst(queue, h) }) {
		return all, nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	membership, err := confirmedMembership(ctx, p.site, queue.Reporter)
	if err != nil {
		return state.Ruling{}, err
	}
	for _, h := range members {
		if member, err := membership.Match(h); err == nil && member.ID == membership.Leader && othersGoFirst(queue, h) {
			return state.Ruling{
				Start: slices.DeleteFunc(slices.Clone(queue.Candidates), func(c *state.Host) bool { return c.Name == h.Name }),
				Wait:  h.Name + " leads etcd, so it goes last",
			}, nil
		}
	}
	return all, nil
}

// othersGoFirst reports whether there is a member for leader to wait for. orchd's own host is
// none until it starts: it goes last of all, so the two would wait for each other.
func othersGoFirst(queue *state.Queue, leader *state.Host) bool {
	before := func(h *state.Host) bool { return h.Name != leader.Name && h.HasRole(state.RoleEtcd) && !h.Self }
	return len(etcdHosts(queue.InFlight)) > 0 ||
		slices.ContainsFunc(queue.Candidates, before) ||
		queue.Stalled < holdLimit && slices.ContainsFunc(queue.Waiting, before)
}

func etcdHosts(hosts []*state.Host) []*state.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.HasRole(state.RoleEtcd) })
}

// Arrange leaves the order as it is where etcd cannot say who leads; a pre-check reports that.
func (p *leaderLast) Arrange(ctx context.Context, hosts []*state.Host) []*state.Host {
	if len(etcdHosts(hosts)) < 2 {
		return hosts
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	membership, err := p.site.Membership(ctx)
	if err != nil {
		return hosts
	}
	for i, h := range hosts {
		if member, err := membership.Match(h); err == nil && member.ID == membership.Leader {
			return slices.Concat(hosts[:i], hosts[i+1:], hosts[i:i+1])
		}
	}
	return hosts
}
