// Package queue takes requests from their plan, through their approval and their turn, to the end of their run.
// Each change is on disk before anybody hears of it, so the process may be killed at any moment.
package queue

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/audit"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/server/runs"
)

// mostPlans is how many plans are made at a time. Each logs in to every host.
const mostPlans = 4

// itself is who acts where no user does. No user can have that name.
var itself = login.User{Name: "(server)"}

// Options are what a Queue works with.
type Options struct {
	// Dir is the folder of the requests.
	Dir      string
	Settings config.Serve
	Runner   *runner.Runner
	Catalog  *catalog.Catalog
	Runs     *runs.Index
	Audit    *audit.Log
}

// A Queue is safe for concurrent use. Nothing starts until Run is called.
type Queue struct {
	Options
	folder   folder
	expiry   time.Duration
	planning chan struct{}
	wake     chan struct{}
	busy     sync.WaitGroup

	mu sync.Mutex
	// records is in the order of their numbers.
	records []*record
	last    int
	workers map[string]*worker
	// retryAt holds the requests that have found another run in their way.
	retryAt   map[string]time.Time
	schedules []*schedule
	stopping  bool
	// inherited holds the requests of which something was due when the queue was opened.
	inherited map[string]bool
	opened    time.Time
}

// Open reads the requests, and checks the schedules.
func Open(ctx context.Context, options Options) (q *Queue, err error) {
	q = &Queue{
		Options: options, folder: folder(options.Dir), expiry: cmp.Or(options.Settings.Approval.Expires, 24*time.Hour),
		planning: make(chan struct{}, mostPlans), wake: make(chan struct{}, 1), workers: map[string]*worker{}, retryAt: map[string]time.Time{},
	}
	q.records, q.last, err = q.folder.load(func(err error) { q.Runner.Log.Warn().Msgf("a request is passed over: %v", err) })
	if err != nil {
		return nil, err
	}
	q.inherited, q.opened = map[string]bool{}, time.Now()
	for _, r := range q.records {
		if r.Due != "" {
			q.inherited[r.ID] = true
		}
	}
	return q, q.loadSchedules(ctx, q.opened)
}

// A Filter narrows a list of requests. The zero value lets all pass.
type Filter struct {
	States []State
	// Before is the number above those that are wanted.
	Before int
}

// List returns up to most requests, newest first.
func (q *Queue) List(filter Filter, most int) []Request {
	q.mu.Lock()
	defer q.mu.Unlock()
	found := []Request{}
	for _, r := range slices.Backward(q.records) {
		if len(found) < most && (filter.States == nil || slices.Contains(filter.States, r.State)) && (filter.Before == 0 || r.number() < filter.Before) {
			found = append(found, r.Request)
		}
	}
	return found
}

// Count says how many requests are in each state.
func (q *Queue) Count() map[State]int {
	q.mu.Lock()
	defer q.mu.Unlock()
	counts := map[State]int{}
	for _, r := range q.records {
		counts[r.State]++
	}
	return counts
}

// Get returns a request with its plan.
func (q *Queue) Get(id string) (Detail, error) {
	q.mu.Lock()
	r, err := q.find(id)
	q.mu.Unlock()
	if err != nil {
		return Detail{}, err
	}
	plan, err := q.folder.plan(r.Request)
	return Detail{r.Request, plan}, err
}

// OfRun returns the request that a run belongs to. A run from the command line has none.
func (q *Queue) OfRun(run string) (Request, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r, found := q.newest(func(r *record) bool { return r.Run == run || slices.Contains(r.Begun, run) })
	return r.Request, found
}

// The methods below need the lock. They hand out copies, and only put and keep change a record.

func (q *Queue) place(id string) (index int, found bool) {
	number, _ := strconv.Atoi(id) // No request has the number 0.
	return slices.BinarySearchFunc(q.records, number, func(r *record, number int) int { return cmp.Compare(r.number(), number) })
}

func (q *Queue) find(id string) (record, error) {
	if i, found := q.place(id); found {
		return *q.records[i], nil
	}
	return record{}, problem.New(http.StatusNotFound, "there is no request %q", id)
}

func (q *Queue) newest(matches func(*record) bool) (record, bool) {
	for _, r := range slices.Backward(q.records) {
		if matches(r) {
			return *r, true
		}
	}
	return record{}, false
}

func (q *Queue) newRecord(by login.User) record {
	q.last++
	return record{Request: Request{ID: strconv.Itoa(q.last), State: Queued, By: by.Name, Created: time.Now().UTC()}, Asker: by}
}

// put makes a change that somebody has asked for, unless it cannot be audited or stored.
func (q *Queue) put(r record, by login.User, did, detail string) error {
	r.Updated = time.Now().UTC()
	err := q.log(r.Request, by, did, detail)
	if err == nil {
		err = q.folder.save(r)
	}
	if err == nil {
		q.remember(r)
	}
	return err
}

// keep notes what has happened, and so holds to it even if the disk does not. With did empty it is not audited.
func (q *Queue) keep(r record, did string) {
	r.Updated = time.Now().UTC()
	q.remember(r)
	err := q.folder.save(r)
	if did != "" {
		err = cmp.Or(q.log(r.Request, itself, did, cmp.Or(r.Note, string(r.Result))), err)
	}
	if err != nil {
		q.Runner.Log.Error().Msgf("request %s: %v", r.ID, err)
	}
}

func (q *Queue) remember(r record) {
	if i, found := q.place(r.ID); found {
		q.records[i] = &r
	} else {
		q.records = slices.Insert(q.records, i, &r)
	}
	q.nudge()
}

func (q *Queue) log(r Request, by login.User, did, detail string) error {
	event := q.Runner.Log.Info()
	if r.ID != "" {
		event.Msgf("request %s (%s): %s by %s", r.ID, r.Orchestration, did, by.Name)
	} else {
		event.Msgf("%s by %s: %s", did, by.Name, cmp.Or(r.Run, detail))
	}
	return q.Audit.Add(audit.Entry{User: by.Name, Address: by.Address, Action: did, Request: r.ID, Run: r.Run, Detail: detail})
}

func conflict(format string, args ...any) error {
	return problem.New(http.StatusConflict, format, args...)
}
