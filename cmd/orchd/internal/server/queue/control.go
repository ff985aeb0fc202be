package queue

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/journal"
)

// A Resumption is what a resume is told.
type Resumption struct {
	// Choice is retry or skip, for steps whose outcome is unknown.
	Choice string `json:"choice,omitempty"`
	// Timeouts are of the form name=value.
	Timeouts []string `json:"timeouts,omitempty"`
}

var choices = map[string]engine.Choice{"": engine.Undecided, "retry": engine.Retry, "skip": engine.Skip}

// Unfinished reports whether a run with that status waits for an operator, and keeps other runs from starting.
func Unfinished(status string) bool {
	return slices.Contains([]string{view.StatusKilled, view.StatusDamaged, string(journal.Paused), string(journal.Interrupted)}, status)
}

// Pause returns once the run, whoever started it, has promised to start no further host.
func (q *Queue) Pause(ctx context.Context, id string, by login.User) error {
	run, err := q.Runs.Get(id)
	if err != nil {
		return err
	}
	if status := q.Runs.Row(run).Status; status != view.StatusRunning {
		return conflict("run %s is not running: it is %s", id, status)
	}
	request, _ := q.OfRun(id)
	request.Run = id
	if err := q.log(request, by, "pause", ""); err != nil {
		return err
	}
	return runner.PauseRun(ctx, run, "asked by "+by.Name)
}

// Resume has a run go on, ahead of the requests that have not begun.
func (q *Queue) Resume(id string, by login.User, how Resumption) (Request, error) {
	return q.takeUp(id, by, resume, how)
}

// Abort has a run closed. One that the server works on is interrupted first.
func (q *Queue) Abort(id string, by login.User) (Request, error) {
	return q.takeUp(id, by, abort, Resumption{})
}

func (q *Queue) takeUp(id string, by login.User, due action, how Resumption) (Request, error) {
	run, err := q.Runs.Get(id)
	if err != nil {
		return Request{}, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	row := q.Runs.Row(run)
	r, found := q.newest(func(r *record) bool { return r.Run == id })
	running := row.Status == view.StatusRunning
	switch {
	case row.Orchestration == runner.Exec && due == resume:
		return Request{}, problem.New(http.StatusForbidden, "the server runs no exec; resume it on the command line")
	case running && due == resume:
		return Request{}, conflict("run %s is running", id)
	case running && q.workers[r.ID] == nil:
		return Request{}, conflict("run %s is running in another process; pause it, and then abort it", id)
	case !running && !Unfinished(row.Status) && row.Status != string(journal.Failed):
		return Request{}, conflict("run %s has ended (%s); there is nothing to %s", id, row.Status, due)
	case r.Due == abort && due == resume:
		return Request{}, conflict("run %s is being aborted", id)
	}
	if !found { // The command line has started it. With a request, this too outlasts a crash.
		r = q.newRecord(by)
		r.Run = id
		r.Order = catalog.Order{Orchestration: row.Orchestration, Params: catalog.ParseArgs(row.Args), Groups: row.Groups, Limit: row.Limit}
		if header, err := run.Header(); err == nil {
			r.Emergency, r.Lockless = header.Emergency, header.Lock == compile.LockNone
		}
	}
	if r.Due, r.Resumption, r.Result, r.Note = due, how, "", ""; !running {
		r.State = Queued
	}
	if err := q.put(r, by, string(due), strings.Join(append([]string{how.Choice}, how.Timeouts...), " ")); err != nil {
		return Request{}, err
	}
	delete(q.retryAt, r.ID)
	if w := q.workers[r.ID]; w != nil && due == abort && w.does != abort {
		w.cancel()
	} else if w != nil && due == resume {
		w.superseded = true
	}
	return r.Request, nil
}
