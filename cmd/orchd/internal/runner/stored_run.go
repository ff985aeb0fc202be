package runner

import (
	"fmt"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// A storedRun is a stored run with its history.
type storedRun struct {
	store.Run
	history *journal.History
	// damage is why the history is not whole.
	damage error
	// header is nil if the inputs cannot be read, or were not asked for.
	header *store.Header
}

func readRun(run store.Run) storedRun {
	history, err := run.History()
	return storedRun{Run: run, history: history, damage: err}
}

func (r storedRun) withHeader() storedRun {
	r.header, _ = r.Header() // Whoever needs the inputs reports what is wrong with them.
	return r
}

// lock errs toward the lock that holds the most.
func (r storedRun) lock() compile.Lock {
	if r.header == nil {
		return compile.LockCluster
	}
	return r.header.Lock
}

func (r storedRun) detail() view.RunDetail {
	return view.RunDetail{ID: r.ID, Status: r.status(), History: r.history}
}

func (r storedRun) status() string {
	switch {
	case r.damage != nil:
		return view.StatusDamaged
	case r.history.Result != "":
		return string(r.history.Result)
	case r.Live():
		return view.StatusRunning
	}
	return view.StatusKilled
}

// unfinished reports whether the run is live, or was killed, interrupted or paused.
func (r storedRun) unfinished() bool {
	return r.damage != nil || r.history.Result == "" || r.history.Result == journal.Interrupted || r.history.Result == journal.Paused
}

// open reports whether there is anything to resume or abort.
func (r storedRun) open() bool { return r.unfinished() || r.history.Result == journal.Failed }

func (r storedRun) blockingError() error {
	switch {
	case r.damage != nil:
		return fmt.Errorf("run %s may be unfinished: %w; close it with `orchd abort %[1]s`", r.ID, r.damage)
	case r.history.Aborting:
		return fmt.Errorf("run %s (%s) is half aborted; finish that with `orchd abort %[1]s`", r.ID, r.history.Name)
	case r.Waiting():
		return fmt.Errorf("run %s (%s) is waiting for its window, and goes on by itself; to stop it, interrupt its process", r.ID, r.history.Name)
	case r.Live():
		return fmt.Errorf("run %s (%s) is running; `orchd show %[1]s` says what it is doing", r.ID, r.history.Name)
	}
	return fmt.Errorf("run %s (%s) was %s and is unfinished; continue it with `orchd resume %[1]s`, or close it with `orchd abort %[1]s`",
		r.ID, r.history.Name, r.status())
}

// allRuns yields this cluster's runs, newest first.
func (w *workspace) allRuns(yield func(storedRun) bool) {
	runs, _ := w.store.Runs() // a folder that cannot be listed cannot be locked or added to either
	for _, run := range runs {
		header, err := run.Header()
		if err == nil && header.ID != w.cluster.ID {
			continue
		}
		stored := readRun(run)
		if stored.header = header; !yield(stored) {
			return
		}
	}
}

// clusterRuns is allRuns less those that were refused, and so changed nothing.
func (w *workspace) clusterRuns(yield func(storedRun) bool) {
	for run := range w.allRuns {
		if (run.damage != nil || run.history.Result != journal.Refused) && !yield(run) {
			return
		}
	}
}

// lockingRuns is clusterRuns less those with `lock: none`, which neither block nor overtake another.
func (w *workspace) lockingRuns(yield func(storedRun) bool) {
	for run := range w.clusterRuns {
		if run.lock() != compile.LockNone && !yield(run) {
			return
		}
	}
}

// currentRun returns the first of runs, except that one without a lock does not hide one that can still be resumed.
func currentRun(runs func(func(storedRun) bool)) (current storedRun, found bool) {
	for run := range runs {
		if isExec(run.history.Name, run.lock()) {
			continue
		}
		locking := run.lock() != compile.LockNone
		if !found || locking && run.open() {
			current, found = run, true
		}
		if locking {
			break
		}
	}
	return current, found
}

// unfinishedRun returns the run that must end, or be resumed or aborted, before another may start.
func (w *workspace) unfinishedRun() (storedRun, bool) {
	for run := range w.lockingRuns {
		if run.unfinished() && !run.Waiting() {
			return run, true
		}
		// Only an emergency run can have started while an older one was unfinished.
		if run.header != nil && !run.header.Emergency {
			break
		}
	}
	return storedRun{}, false
}

func (w *workspace) checkNoUnfinishedRun() error {
	if run, found := w.unfinishedRun(); found {
		return withKind(Busy, run.blockingError())
	}
	return nil
}
