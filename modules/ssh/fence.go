package ssh

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// A Fence is a lock whose generation goes with each command. A host refuses the command if it has
// seen another holder with that generation or a higher one.
type Fence interface {
	// Generation is positive, and token, in letters and digits, is this holder's alone. It fails once the lock is lost.
	Generation() (generation int64, token string, err error)
	// Outbid raises the generation above seen. It must fail unless it has made sure that the lock is still held.
	Outbid(ctx context.Context, seen int64) error
}

// SetFence has all commands from now on carry the fence's generation, or none if it is nil.
func (p *Pool) SetFence(fence Fence) { p.fence.Store(&fence) }

type unfenced struct{}

// Unfenced is for the commands by which a Fence itself is kept.
func Unfenced(ctx context.Context) context.Context { return context.WithValue(ctx, unfenced{}, true) }

// maxRefusals ends a contest with the holder of some other lock, such as that of a cluster which shares the host.
const maxRefusals = 20

// A mark is how a host knows a holder.
type mark struct {
	generation int64
	token      string
}

// A newerMark is a host's refusal, with the generation that it has seen. The request was not carried out.
type newerMark int64

func (n newerMark) Error() string {
	return fmt.Sprintf("the host has seen generation %d of the lock", int64(n))
}

// call sends a request and returns the fields of the reply. All that acts on a host passes here.
func (s *shell) call(ctx context.Context, r request) ([]string, error) {
	set := s.host.pool.fence.Load()
	if set == nil || *set == nil || ctx.Value(unfenced{}) != nil {
		return s.send(ctx, r, nil)
	}
	fence := *set
	for refusals := 1; ; refusals++ {
		generation, token, err := fence.Generation()
		if err != nil {
			return nil, s.host.fail(ErrFenced, err)
		}
		fields, err := s.send(ctx, r, &mark{generation, token})
		seen, refused := errors.AsType[newerMark](err)
		if !refused {
			return fields, err
		}
		if refusals == maxRefusals {
			return nil, s.host.fail(ErrFenced, seen)
		}
		// The host may only remember more than the lock does. Another command may have seen to that already.
		if now, _, _ := fence.Generation(); now == generation {
			if err := fence.Outbid(ctx, int64(seen)); err != nil {
				return nil, s.host.fail(ErrFenced, fmt.Errorf("%w: %w", seen, err))
			}
		}
	}
}

// readRefusal reads the reply of orchd_fence.
func (s *shell) readRefusal(nonce string) error {
	reply, err := s.readReply(nonce, request{fields: 1})
	if err != nil || reply[0] == "" {
		return err
	}
	seen, err := strconv.ParseInt(reply[0], 10, 64)
	if err != nil {
		return fmt.Errorf("the shell printed %.40q in place of a generation", reply[0])
	}
	return newerMark(seen)
}
