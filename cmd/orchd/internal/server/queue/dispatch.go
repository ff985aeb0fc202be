package queue

import (
	"context"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

const (
	tick = 250 * time.Millisecond
	// retryInterval is how soon a request tries again that has found another run in its way.
	retryInterval = 3 * time.Second
	// bootPatience is for how long after its start the server tries again what it finds due, since the API may not be up yet.
	bootPatience = 10 * time.Minute
	// followFailures is for how long a failed run is watched for a resume from the command line.
	followFailures = 7 * 24 * time.Hour
	// stopReason marks the pause that the server's next start lifts by itself.
	stopReason = "the server is stopping"
)

// Run gives the requests their turns until ctx ends, and returns once the hosts in flight have finished.
func (q *Queue) Run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for q.turn(ctx, time.Now()) {
		select {
		case <-ticker.C:
		case <-q.wake:
		}
	}
	q.busy.Wait()
}

func (q *Queue) nudge() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) turn(ctx context.Context, now time.Time) (goesOn bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopping = ctx.Err() != nil; q.stopping {
		for _, w := range q.workers {
			w.windDown(now)
		}
		return len(q.workers) > 0
	}
	q.expire(now)
	q.followOthers(now)
	q.fireSchedules(ctx, now)
	for _, lockless := range []bool{false, true} {
		if r := q.next(lockless, now); r != nil {
			q.launch(*r)
		}
	}
	return true
}

// next returns the request whose turn it is, among those with a lock or those without.
// A worker that waits for its window holds no lock, and is in nobody's way.
func (q *Queue) next(lockless bool, now time.Time) (first *record) {
	// An emergency that cannot go on must not hold up another: the second may be the rescue that it waits for.
	mayTry := func(r *record) bool { return !now.Before(q.retryAt[r.ID]) }
	for _, r := range q.records {
		if r.Lockless != lockless || !r.State.Open() && len(q.workers) == 0 {
			continue
		}
		switch w := q.workers[r.ID]; {
		case w != nil && !w.waits(now):
			return nil
		case w == nil && r.Due != "" && (first == nil || r.rank() < first.rank() || r.Emergency && !mayTry(first)):
			first = r
		}
	}
	if first == nil || !mayTry(first) {
		return nil
	}
	return first
}

// rank puts first what the others may be waiting for: an unfinished run blocks them until it is resumed, aborted or rolled back.
func (r record) rank() int {
	switch {
	case r.Emergency:
		return 0
	case r.Due != start:
		return 1
	case r.Orchestration == "rollback":
		return 2
	}
	return 3
}

// followOthers notes what the command line has done to the requests' runs.
func (q *Queue) followOthers(now time.Time) {
	for _, stored := range q.records {
		watched := stored.State.Open() || stored.Result == journal.Failed && now.Sub(stored.Updated) < followFailures
		if !watched || stored.Run == "" || stored.Due != "" || q.workers[stored.ID] != nil {
			continue
		}
		r := *stored
		if q.settle(&r, ""); r.State != stored.State || r.Result != stored.Result {
			q.keep(r, didOf(r))
			clear(q.retryAt)
		}
	}
}

// settle gives a request the state of its run, and leaves nothing due.
func (q *Queue) settle(r *record, note string) {
	run, err := q.Runs.Get(r.Run)
	if err != nil {
		if r.State.Open() {
			r.end(Finished, journal.Failed, err.Error())
		}
		return
	}
	switch status := q.Runs.Row(run).Status; {
	case status == view.StatusRunning:
		r.State, r.Result, r.Note, r.Due = Running, "", note, ""
	case Unfinished(status):
		r.State, r.Result, r.Note, r.Due = Paused, journal.Result(status), note, ""
	default:
		r.end(Finished, journal.Result(status), note)
	}
}

// didOf is the audit log's word for how a request has ended, or "" if it has not.
func didOf(r record) string { return map[State]string{Finished: "finish", Refused: "refuse"}[r.State] }

func (q *Queue) interrupt(id string) {
	if w := q.workers[id]; w != nil {
		w.cancel()
	}
}
