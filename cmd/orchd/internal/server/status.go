package server

import (
	"context"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

const (
	// A page has the cluster looked at again after lookInterval, or after five times as long as a look takes.
	lookInterval = 30 * time.Second
	lookShare    = 5
	// lookTimeout keeps one look that hangs from holding up all later ones.
	lookTimeout = 10 * time.Minute
)

// A look is the cluster's status at one time.
type look struct {
	view.Status
	Err          error
	Began, Ended time.Time
}

// A statusCache shares looks at the cluster, each of which logs in to every host. After the first, there are none while nobody asks.
type statusCache struct {
	runner *runner.Runner
	ctx    context.Context
	looks  sync.WaitGroup

	mu   sync.Mutex
	last *look
	// looking is closed when the look under way has ended. It is nil if there is none.
	looking chan struct{}
}

// fresh returns a look that began after the call.
func (s *statusCache) fresh(ctx context.Context) (*look, error) {
	for asked := time.Now(); ; {
		s.mu.Lock()
		if last := s.last; last != nil && !last.Began.Before(asked) {
			s.mu.Unlock()
			return last, nil
		}
		ended := s.begin()
		s.mu.Unlock()
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// recent never waits. It returns nil rather than a look that is old, and has another taken if one is due or the cluster has changed since.
func (s *statusCache) recent(changed time.Time) (last *look, looking bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.begin()
		return nil, true
	}
	age, interval := time.Since(s.last.Ended), max(lookInterval, lookShare*s.last.Ended.Sub(s.last.Began))
	if age > interval || changed.After(s.last.Began) && changed.Before(time.Now()) {
		s.begin()
	}
	if age > 3*interval {
		return nil, true
	}
	return s.last, s.looking != nil
}

func (s *statusCache) begin() <-chan struct{} {
	if s.looking == nil && s.ctx.Err() == nil {
		s.looking = make(chan struct{})
		s.looks.Go(s.look)
	}
	return s.looking
}

func (s *statusCache) look() {
	ctx, cancel := context.WithTimeout(s.ctx, lookTimeout)
	defer cancel()
	fresh := &look{Began: time.Now()}
	fresh.Status, fresh.Err = s.runner.Status(ctx, runner.StatusRequest{})
	fresh.Ended = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.looking)
	s.last, s.looking = fresh, nil
}
