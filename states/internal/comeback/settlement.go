package comeback

import (
	"context"
	"sync/atomic"
	"time"
)

// turnPatience keeps an API that hangs from making each look wait for all the others.
const turnPatience = 5 * time.Second

// A settlement lets the drains that wait for one record take turns to look, so that the first to see its pods run spares the others.
type settlement struct {
	turn chan struct{}
	done atomic.Bool
}

func newSettlement() *settlement { return &settlement{turn: make(chan struct{}, 1)} }

func (s *settlement) awaitTurn(ctx context.Context) (end func()) {
	select {
	case s.turn <- struct{}{}:
		return func() { <-s.turn }
	case <-time.After(turnPatience):
	case <-ctx.Done():
	}
	return func() {}
}
