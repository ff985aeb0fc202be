package queue

import (
	"errors"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine/journal"
)

// An ending is how a worker's call came out.
type ending struct {
	runner.Outcome
	err error
	// otherPlan is the plan as it is now, if that is why the run was refused.
	otherPlan *runner.Proposal
	// neverStored says that the server was killed between naming a run and storing it.
	neverStored bool
}

func (e ending) is(kind runner.Kind) bool {
	failure, ok := errors.AsType[*runner.Error](e.err)
	return ok && failure.Kind == kind
}

func (e ending) note() string {
	if e.err != nil {
		return e.err.Error()
	}
	return e.Note
}

// conclude decides what becomes of a request once its worker has ended.
func (q *Queue) conclude(w *worker, end ending) {
	r, _ := q.find(w.id)
	if r.Due == "" || w.superseded || r.Due == abort && w.does != abort {
		return // Somebody has decided meanwhile.
	}
	hasRun := w.does != start || end.Run != ""
	if !hasRun || end.neverStored {
		r.State, r.Due, r.Run, r.Note = Queued, start, "", ""
	}
	switch {
	case end.neverStored, end.is(runner.Interrupted):
	case end.is(runner.Busy), end.is(runner.Refused) && (w.does == carryOn || end.otherPlan == nil && q.inherited[r.ID] && time.Since(q.opened) < bootPatience):
		q.retryAt[r.ID] = time.Now().Add(retryInterval)
		if stored, _ := q.find(r.ID); stored.Note == end.note() {
			return
		}
		r.Note = end.note()
	case q.stopping && (end.Result == journal.Interrupted || end.Result == journal.Paused && w.pausing):
		r.Note = "it goes on when the server starts again" // carryOn looks at why it has paused.
	case hasRun:
		q.settle(&r, end.note())
		clear(q.retryAt)
	case end.otherPlan != nil:
		q.replan(r, end.otherPlan)
		return
	case end.err != nil:
		r.end(Refused, resultOf(end.err), end.note())
	default:
		r.end(Finished, journal.OK, end.note())
	}
	q.keep(r, didOf(r))
}

// replan asks for a new approval, or else refuses: nobody has agreed to this plan.
func (q *Queue) replan(r record, fresh *runner.Proposal) {
	old, err := q.folder.plan(r.Request)
	if err == nil {
		r.Difference = difference(old, fresh.Outline)
		err = q.takePlan(&r, fresh)
	}
	switch {
	case err != nil:
		r.end(Refused, journal.Refused, "the plan has changed, and "+err.Error())
	case r.State == AwaitingApproval:
		r.Note = "the plan has changed since it was approved"
	case r.State == Queued:
		r.end(Refused, journal.Refused, "the plan has changed since it was asked for; look at it, and ask again")
	}
	if err := q.log(r.Request, itself, "replan", strings.Join(r.Difference, "; ")); err != nil {
		q.Runner.Log.Error().Msg(err.Error())
	}
	q.keep(r, didOf(r))
}
