package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Line leads to one member, whatever the others say of it. Nothing on it is retried, or guarded by the quorum.
type Line struct {
	clientv3.KV
	clientv3.Cluster
	clientv3.Maintenance

	Self ID
	// Members is that member's own list.
	Members []Member
}

// Talk is for mending a cluster whose members disagree. It reaches the first of the Endpoints, and goes on for as long as ctx allows.
func (c *Cluster) Talk(ctx context.Context, exchange func(Line) error) error {
	opening, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	s, err := c.open(opening, endpoint{c.options.Endpoints[0], c.options.Dial})
	if err != nil {
		return err
	}
	defer s.close()
	return plainly(exchange(Line{s.KV, s.Cluster, s.Maintenance, s.member, s.remembers.Members}))
}
