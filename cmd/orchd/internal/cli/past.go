package cli

import (
	"fmt"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// A pastRun is a stored run with its history.
type pastRun struct {
	store.Run
	history *journal.History
	// damage is why the history is not whole.
	damage error
}

func readRun(run store.Run) pastRun {
	history, err := run.History()
	return pastRun{Run: run, history: history, damage: err}
}

func (p pastRun) status() string {
	switch {
	case p.damage != nil:
		return view.StatusDamaged
	case p.history.Result != "":
		return string(p.history.Result)
	case p.Live():
		return view.StatusRunning
	}
	return view.StatusKilled
}

// blocks reports whether the run must be resumed or aborted before another may start.
func (p pastRun) blocks() bool {
	return p.damage != nil || p.history.Result == "" || p.history.Result == journal.Interrupted
}

// open reports whether there is anything to resume or abort.
func (p pastRun) open() bool { return p.blocks() || p.history.Result == journal.Failed }

func (p pastRun) blockingError() error {
	switch {
	case p.damage != nil:
		return fmt.Errorf("run %s may be unfinished: %w; close it with `orchd abort %[1]s`", p.ID, p.damage)
	case p.history.Aborting:
		return fmt.Errorf("run %s (%s) is half aborted; finish that with `orchd abort %[1]s`", p.ID, p.history.Name)
	case p.Live():
		return fmt.Errorf("run %s (%s) is running; `orchd show %[1]s` says what it is doing", p.ID, p.history.Name)
	}
	return fmt.Errorf("run %s (%s) was %s and is unfinished; continue it with `orchd resume %[1]s`, or close it with `orchd abort %[1]s`",
		p.ID, p.history.Name, p.status())
}

// clusterRuns yields this cluster's runs, newest first, less those that were refused and so changed nothing.
func (w *workspace) clusterRuns(yield func(pastRun) bool) {
	runs, _ := w.store.Runs() // a folder that cannot be listed cannot be locked or added to either
	for _, run := range runs {
		if cluster, err := run.Cluster(); err == nil && cluster.ID != w.cluster.ID {
			continue
		}
		if past := readRun(run); (past.damage != nil || past.history.Result != journal.Refused) && !yield(past) {
			return
		}
	}
}

// unfinishedRun returns the killed or interrupted run that has been neither resumed nor aborted.
func (w *workspace) unfinishedRun() (past pastRun, found bool) {
	for past := range w.clusterRuns {
		if past.blocks() {
			return past, true
		}
		// Only an emergency run can have started while an older one was unfinished.
		if inputs, err := past.Inputs(); err == nil && !inputs.Emergency {
			break
		}
	}
	return past, false
}

func (w *workspace) checkNoUnfinishedRun() error {
	if past, found := w.unfinishedRun(); found {
		return withCode(exitBusy, past.blockingError())
	}
	return nil
}
