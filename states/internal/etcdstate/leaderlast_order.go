package etcdstate

import (
	"context"
	"slices"

	"orchd/engine/state"
)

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
