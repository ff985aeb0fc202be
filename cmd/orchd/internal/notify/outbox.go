// Package notify tells others of a run: Kubernetes Events, a webhook and a Prometheus textfile.
// All of it is best effort. Nothing here makes a run wait or fail.
package notify

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// An outbox sends messages in order, in the background.
type outbox[M any] struct {
	queue  chan M
	cancel context.CancelFunc
	done   chan struct{}
	// unsent counts the messages that were added and have not arrived.
	unsent atomic.Int64
	// cause is the first failure. It may be read once done is closed.
	cause error
}

// newOutbox drops what is added while capacity messages are waiting.
func newOutbox[M any](capacity int, send func(context.Context, M) error) *outbox[M] {
	ctx, cancel := context.WithCancel(context.Background())
	o := &outbox[M]{queue: make(chan M, capacity), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		for message := range o.queue {
			if ctx.Err() != nil {
				return
			}
			if err := send(ctx, message); err == nil {
				o.unsent.Add(-1)
			} else if o.cause == nil && !errors.Is(err, context.Canceled) {
				o.cause = err
			}
		}
	}()
	return o
}

func (o *outbox[M]) add(message M) {
	o.unsent.Add(1)
	select {
	case o.queue <- message:
	default:
	}
}

// close waits until the deadline for the messages to go, and says if some did not.
func (o *outbox[M]) close(deadline time.Time) error {
	close(o.queue)
	defer o.cancel()
	defer time.AfterFunc(time.Until(deadline), o.cancel).Stop()
	<-o.done
	switch unsent := o.unsent.Load(); {
	case unsent == 0:
		return nil
	case o.cause == nil:
		return fmt.Errorf("%d not sent: there was no time left", unsent)
	default:
		return fmt.Errorf("%d not sent: %w", unsent, o.cause)
	}
}
