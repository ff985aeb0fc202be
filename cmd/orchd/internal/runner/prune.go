package runner

import (
	"context"
	"fmt"

	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// Pruned says what Prune did, or would do.
type Pruned struct {
	Removed []string `json:"removed"`
	// Open holds the old runs that stay because they can still be resumed or aborted.
	Open []string `json:"open"`
}

// Prune deletes the runs that have ended, but for the newest keep of each cluster.
func (r *Runner) Prune(ctx context.Context, keep int, dryRun bool) (Pruned, error) {
	return call(ctx, r, func(w *workspace) (Pruned, error) {
		pruned := Pruned{Removed: []string{}, Open: []string{}}
		held := &locks{w: w, mode: compile.LockCluster}
		defer held.release()
		if err := held.takeFolder(); err != nil {
			return pruned, err
		}
		runs, err := w.store.Runs()
		if err != nil {
			return pruned, withKind(Failed, err)
		}
		// anchored says that a cluster's newest run with a lock has been met. It stays: it is the proof that older ones are overtaken.
		seen, anchored := map[string]int{}, map[string]bool{}
		for _, run := range runs {
			stored := glanceAt(run).withHeader()
			if stored.header == nil {
				continue
			}
			cluster := stored.header.ID
			anchors := !anchored[cluster] && stored.lock() != compile.LockNone && stored.history.Result != journal.Refused
			anchored[cluster] = anchored[cluster] || anchors && !stored.header.Emergency
			switch seen[cluster]++; {
			case seen[cluster] <= keep || anchors:
			case stored.open() && !isExec(stored.history.Name, stored.lock()) || run.Live():
				pruned.Open = append(pruned.Open, run.ID)
			default:
				if !dryRun {
					err = w.store.Remove(run)
				}
				if err != nil {
					return pruned, withKind(Failed, err)
				}
				pruned.Removed = append(pruned.Removed, run.ID)
			}
		}
		return pruned, nil
	})
}

// glanceAt is readRun for a caller that needs no states or hosts.
func glanceAt(run store.Run) storedRun {
	history, err := run.Glance()
	return storedRun{Run: run, history: history, damage: err}
}

func (w *workspace) warnOfStrays() {
	for _, path := range w.store.Strays() {
		w.warnOnce(fmt.Sprintf("%s is no run, and is passed over", path))
	}
}
