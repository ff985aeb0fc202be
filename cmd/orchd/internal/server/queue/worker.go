package queue

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// A worker makes one call of the runner for a request, and is that call's front end. Its fields need the queue's lock.
type worker struct {
	q      *Queue
	id     string
	does   action
	cancel context.CancelFunc
	// waitsUntil is when the window opens for which the call waits.
	waitsUntil time.Time
	// pausing says that the run was asked to pause, because the server is stopping.
	pausing bool
	// superseded says that a resume was asked for while this call was ending.
	superseded bool
}

var _ runner.Keeper = (*worker)(nil)

func (q *Queue) launch(r record) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &worker{q: q, id: r.ID, does: r.Due, cancel: cancel}
	q.workers[r.ID] = w
	delete(q.retryAt, r.ID)
	q.busy.Go(func() {
		defer cancel()
		end := w.work(ctx, r)
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.workers, r.ID)
		q.conclude(w, end)
		q.nudge()
	})
}

func (w *worker) work(ctx context.Context, r record) (end ending) {
	switch w.does {
	case start:
		return w.start(ctx, r)
	case abort:
		end.Outcome, end.err = w.q.Runner.Abort(ctx, runner.AbortRequest{Run: r.Run}, w)
	case resume:
		request := runner.ResumeRequest{Run: r.Run, Choice: choices[r.Resumption.Choice], Timeouts: r.Resumption.Timeouts}
		end.Outcome, end.err = w.q.Runner.Resume(ctx, request, w)
	case carryOn:
		return w.carryOn(ctx, r)
	}
	return end
}

func (w *worker) start(ctx context.Context, r record) (end ending) {
	request, err := w.q.Catalog.Resolve(ctx, r.Asked, r.By)
	if err != nil {
		return ending{err: err}
	}
	if request.Yes, request.Begun = true, r.Begun; r.Bound {
		request.Approved = r.PlanHash
	}
	end.Outcome, end.err = w.q.Runner.Run(ctx, request, w)
	if r.Bound && end.Run == "" && end.is(runner.Refused) {
		if fresh, err := w.q.Plan(ctx, r.Asked, r.Asker); err == nil && fresh.Hash != r.PlanHash {
			end.otherPlan = fresh
		} else if ctx.Err() != nil {
			end.err = &runner.Error{Kind: runner.Interrupted, Message: "interrupted"}
		}
	}
	return end
}

// carryOn resumes what the server's end has cut short, but nothing that a person has stopped.
func (w *worker) carryOn(ctx context.Context, r record) (end ending) {
	run, err := w.q.Runs.Get(r.Run)
	if err != nil {
		return ending{neverStored: time.Since(r.Updated) < runner.BootGrace}
	}
	history, _ := run.Glance() // Resume reports the damage.
	var lastWrite time.Time
	if info, err := os.Stat(run.Journal()); err == nil {
		lastWrite = info.ModTime()
	}
	byPerson := func(pause string) bool { return pause != "" && pause != stopReason }
	switch {
	case !Unfinished(w.q.Runs.Row(run).Status), byPerson(history.Pause), byPerson(run.PauseAsked()):
	case history.Aborting:
		end.Outcome, end.err = w.q.Runner.Abort(ctx, runner.AbortRequest{Run: r.Run}, w)
	case time.Since(lastWrite) > runner.BootGrace && time.Since(r.WaitsUntil) > runner.BootGrace:
		end.Note = "the run stopped more than an hour ago, so its plan may be out of date; resume or abort it"
	default:
		end.Outcome, end.err = w.q.Runner.Resume(ctx, runner.ResumeRequest{Run: r.Run}, w)
	}
	return end
}

func (w *worker) waits(now time.Time) bool { return now.Before(w.waitsUntil) }

// windDown pauses a run that is at work, since then its hosts go all the way, and interrupts a call that has none in flight.
func (w *worker) windDown(now time.Time) {
	r, _ := w.q.find(w.id)
	run, err := w.q.Runs.Get(r.Run)
	switch live := err == nil && run.Live(); {
	case live && w.does == abort:
	case !live || w.waits(now) || run.Waiting():
		w.cancel()
	case !w.pausing:
		if w.pausing = true; run.PauseAsked() == "" && run.AskPause(stopReason) != nil {
			w.cancel()
		}
	}
}

// Begin ties the run to its request before the run exists, so that no crash leaves a run that nobody carries on.
func (w *worker) Begin(run string) error {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	r, _ := w.q.find(w.id)
	if r.Due != start && r.Due != carryOn {
		return errors.New("the request was withdrawn")
	}
	if r.approvalLapsed(time.Now()) {
		w.q.askAgain(r)
		return errors.New("the approval has expired")
	}
	r.State, r.Run, r.Due, r.Note = Running, run, carryOn, ""
	r.Begun = append(slices.Clip(r.Begun), run)
	return w.q.put(r, itself, "start", r.String())
}

// Wait lets other requests pass.
func (w *worker) Wait(until time.Time) {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	w.waitsUntil = until
	if r, _ := w.q.find(w.id); r.Due != "" {
		// A run that another has overtaken is closed, and a fresh one will follow.
		if run, err := w.q.Runs.Get(r.Run); err == nil && !run.Live() && r.Due == carryOn {
			r.State, r.Due, r.Run = Queued, start, ""
		}
		r.WaitsUntil, r.Note = until.UTC(), fmt.Sprintf("no host may start before %s", until.Format("Mon 2 Jan 15:04 MST"))
		w.q.keep(r, "")
	}
}

// Follow notes that a resume or an abort has begun. Viewers read the journal, so there is nothing to display.
func (w *worker) Follow(view.LiveRun) runner.Display {
	w.q.mu.Lock()
	defer w.q.mu.Unlock()
	if r, _ := w.q.find(w.id); w.does != start {
		// After a crash, a choice to retry or to skip must not be made again for other steps.
		if r.State, r.Note, w.superseded = Running, "", false; r.Due == resume {
			r.Due, r.Resumption = carryOn, Resumption{}
		}
		w.q.keep(r, map[action]string{carryOn: "carry-on"}[w.does])
	}
	return noDisplay{}
}

func (*worker) Attended() bool                                 { return false }
func (*worker) Approve(context.Context, *runner.Proposal) bool { return false }
func (*worker) Summarize(runner.Summary)                       {}

type noDisplay struct{}

func (noDisplay) Record(journal.Record) {}
func (noDisplay) Tick(time.Time)        {}
func (noDisplay) Close()                {}
