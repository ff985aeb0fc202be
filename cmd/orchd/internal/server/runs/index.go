// Package runs reads the runs of the state folder for many clients at once, whichever process works on them.
// It goes by the journals alone, so no reader can hold a run up.
package runs

import (
	"net/http"
	"os"
	"sync"
	"time"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// An Index lists runs, and reads a journal again only when it has changed. It is safe for concurrent use.
type Index struct {
	store store.Store
	rows  sync.Map // a run's ID to its knownRow

	mu    sync.Mutex
	feeds map[string]*Feed
}

type knownRow struct {
	view.RunRow
	size     int64
	modified time.Time
	// results holds a journal.Result for each host that was asked about.
	results *sync.Map
}

// NewIndex reads nothing yet.
func NewIndex(s store.Store) *Index { return &Index{store: s, feeds: map[string]*Feed{}} }

// Get returns the run with exactly that ID.
func (x *Index) Get(id string) (store.Run, error) {
	run, found := x.store.Get(id)
	if !found {
		return run, problem.New(http.StatusNotFound, "there is no run %q; it may have been pruned", id)
	}
	return run, nil
}

// Row says how a run stands now.
func (x *Index) Row(run store.Run) view.RunRow { return x.know(run).RunRow }

func (x *Index) know(run store.Run) knownRow {
	info, err := os.Stat(run.Journal())
	if err != nil {
		return knownRow{RunRow: runner.Row(run), results: new(sync.Map)}
	}
	cached, _ := x.rows.Load(run.ID)
	known, _ := cached.(knownRow)
	wasLive := known.Status == view.StatusRunning
	if known.ID == "" || known.size != info.Size() || !known.modified.Equal(info.ModTime()) ||
		(wasLive || known.Status == view.StatusKilled) && wasLive != run.Live() {
		known = knownRow{runner.Row(run), info.Size(), info.ModTime(), new(sync.Map)}
		x.rows.Store(run.ID, known)
	}
	return known
}

// Rows returns up to most runs, newest first: those older than the ID before, unless that is empty.
func (x *Index) Rows(before string, most int) ([]view.RunRow, error) {
	all, err := x.store.Runs()
	rows := []view.RunRow{}
	for _, run := range all {
		if len(rows) < most && (before == "" || run.ID < before) {
			rows = append(rows, x.Row(run))
		}
	}
	return rows, err
}

// A Visit is a run that changed a host, or failed on it.
type Visit struct {
	view.RunRow
	Result journal.Result
}

// Visits searches the newest runs, up to depth of them, for those that worked on the host.
func (x *Index) Visits(host string, depth int) (visits []Visit, err error) {
	all, err := x.store.Runs()
	for _, run := range all[:min(depth, len(all))] {
		known := x.know(run)
		cached, _ := known.results.Load(host)
		result, asked := cached.(journal.Result)
		if !asked {
			result = run.ResultOn(host)
			known.results.Store(host, result)
		}
		if result != "" {
			visits = append(visits, Visit{known.RunRow, result})
		}
	}
	return visits, err
}
