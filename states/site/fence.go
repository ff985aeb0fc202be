package site

import (
	"context"
	"time"

	"orchd/engine/state"
	"orchd/modules/ssh"
)

// verifyTimeout is short, because a script may be what brings the API back.
const verifyTimeout = 3 * time.Second

// A Lock is what keeps other runs out.
type Lock interface {
	ssh.Fence
	// Verify looks whether the lock is still held.
	Verify(context.Context) error
	// Lost ends, with the cause, once the lock is found to be another's.
	Lost() context.Context
}

// Fence has each command on a host carry the lock's generation from now on, or none if lock is nil.
func (s *Site) Fence(lock Lock) {
	s.lock.Store(&lock)
	s.pool.SetFence(lock)
}

// CheckNotOvertaken is the last look at the lock before a change that nothing can refuse, as on the
// admin node or in etcd. It fails only if the lock is known to be another's.
func (s *Site) CheckNotOvertaken(ctx context.Context) error {
	set := s.lock.Load()
	if set == nil || *set == nil {
		return nil
	}
	lock := *set
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	_ = lock.Verify(ctx) // a loss shows below
	if err := context.Cause(lock.Lost()); err != nil {
		return state.Permanent(err)
	}
	return nil
}
