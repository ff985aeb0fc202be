package etcd

import (
	"context"
	"fmt"
)

// MoveLeader hands the leadership from leader to successor. etcd does not forward this call,
// so it fails unless leader can be reached and still leads.
func (c *Cluster) MoveLeader(ctx context.Context, leader, successor Member) error {
	err := c.call(ctx, leader, func(ctx context.Context, s *session) error {
		_, err := s.MoveLeader(ctx, uint64(successor.ID))
		return plainly(err)
	})
	if err != nil {
		return fmt.Errorf("cannot move etcd's leadership from %s to %s: %w", leader, successor, err)
	}
	return nil
}
