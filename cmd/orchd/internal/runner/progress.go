package runner

import (
	"slices"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/estimate"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/plan"
)

// tick is how often a display may draw.
const tick = 200 * time.Millisecond

// A progress passes records to a display through a queue without a bound,
// so that a reader who stops reading cannot leave a node half updated.
type progress struct {
	mu     sync.Mutex
	queue  []journal.Record
	wake   chan struct{}
	closed chan struct{}
	// foretold holds the warnings of the pre-checks. It may be read after close.
	foretold []string
}

func (w *workspace) follow(run string, p *plan.Plan, history *journal.History) *progress {
	model := sync.OnceValue(func() *estimate.Model { return estimate.Load(w.store, w.cluster.ID, p.Name) })
	shown := w.front.Follow(view.LiveRun{
		ID: run, Plan: p, History: history,
		TimeLeft: func(now time.Time) (time.Duration, bool) {
			left, known := model().Left(p, history, now)
			return left.Duration, known
		},
	})
	warned := map[string]bool{}
	feed := &progress{wake: make(chan struct{}, 1), closed: make(chan struct{})}
	go feed.pump(shown, func(r journal.Record) {
		history.Add(r)
		if r.Event == journal.Warning && !warned[r.Note] {
			warned[r.Note] = true
			w.warn(r.Note)
			if p != nil && slices.ContainsFunc(p.States, func(s *plan.State) bool { return s.Precheck && s.Name == r.State }) {
				feed.foretold = append(feed.foretold, r.Note)
			}
		}
		shown.Record(r)
	})
	return feed
}

func (p *progress) add(record journal.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, record)
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *progress) pump(shown Display, show func(journal.Record)) {
	defer close(p.closed)
	defer shown.Close()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for open := true; open; {
		select {
		case _, open = <-p.wake:
		case now := <-ticker.C:
			shown.Tick(now)
		}
		p.mu.Lock()
		records := p.queue
		p.queue = nil
		p.mu.Unlock()
		for _, record := range records {
			show(record)
		}
	}
}

// close returns once all that was added has been shown.
func (p *progress) close() {
	close(p.wake)
	<-p.closed
}
