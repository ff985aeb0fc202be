package cli

import (
	"sync"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/plan"
)

// A display shows a run while it is live. Each record is in the history before the display sees it.
type display interface {
	Record(journal.Record)
	Tick(now time.Time)
	Close()
}

// A progress passes records to a display through a queue without a bound,
// so that a reader who stops reading cannot leave a node half updated.
type progress struct {
	mu     sync.Mutex
	queue  []journal.Record
	wake   chan struct{}
	closed chan struct{}
}

func (a *app) follow(run string, p *plan.Plan, history *journal.History) *progress {
	var shown display = view.NewLines(a.stdout, run, p, history)
	if a.output == jsonOutput {
		shown = view.NewEvents(a.stdout, run, history)
	}
	feed := &progress{wake: make(chan struct{}, 1), closed: make(chan struct{})}
	go feed.pump(shown, func(r journal.Record) {
		history.Add(r)
		if r.Event == journal.Warning {
			a.warn(r.Note)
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

func (p *progress) pump(shown display, show func(journal.Record)) {
	defer close(p.closed)
	defer shown.Close()
	ticker := time.NewTicker(time.Second)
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
