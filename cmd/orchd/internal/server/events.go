package server

import (
	"net/http"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/server/runs"
)

const (
	mostStreams        = 1000
	mostStreamsPerUser = 250
	// heartbeat keeps a proxy from closing a quiet stream. The login is checked again as often.
	heartbeat = 15 * time.Second
)

// streams counts the open ones.
type streams struct {
	mu     sync.Mutex
	all    int
	byUser map[string]int
}

// add counts one more, or with -1 one fewer. It refuses what would pass a limit.
func (s *streams) add(user string, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all+n > mostStreams || s.byUser[user]+n > mostStreamsPerUser {
		return false
	}
	if s.byUser == nil {
		s.byUser = map[string]int{}
	}
	s.all += n
	s.byUser[user] += n
	return true
}

func (s *streams) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all
}

// getEvents sends what the journal gains, until the run ends. Each client goes at its own pace, and holds no lock while it is sent to.
func (s *Server) getEvents(c call) error {
	run, err := s.runs.Get(c.id())
	if err != nil {
		return err
	}
	seen, err := parseNumber("Last-Event-ID", c.Header.Get("Last-Event-ID"), 0)
	if err != nil {
		return err
	}
	if !s.streams.add(c.user.Name, 1) {
		return problem.New(http.StatusTooManyRequests, "too many streams are open; close one")
	}
	defer s.streams.add(c.user.Name, -1)
	batch := s.runs.Feed(run).After(seen)
	if batch.Ended && len(batch.Text) == 0 {
		return c.done(nil) // This tells an EventSource not to come back.
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	ticker := time.NewTicker(runs.Interval)
	defer ticker.Stop()
	for checked, open := time.Now(), c.write(batch.Text); open && !batch.Ended; {
		select {
		case <-ticker.C:
		case <-c.Context().Done():
			open = false // If it is the server that stops, the client still gets the run's last events.
		}
		if batch = s.runs.Feed(run).After(batch.Last); len(batch.Text) > 0 {
			open = c.write(batch.Text) && open
		}
		if time.Since(checked) > heartbeat {
			_, loggedOut := s.identify(c)
			checked, open = time.Now(), open && loggedOut == nil && c.write([]byte(":\n\n"))
		}
	}
	return nil
}
