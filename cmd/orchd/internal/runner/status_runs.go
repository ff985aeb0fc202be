package runner

import (
	"context"
	"fmt"
	"os"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// noteRuns takes this machine's runs from the state folder, which knows at once of a kill, and the others' from the Lease.
func (r *statusReport) noteRuns(ctx context.Context) {
	run, found := r.unfinishedRun()
	if !found {
		run, found = currentRun(r.lockingRuns)
	}
	if found && run.unfinished() {
		machine, _ := os.Hostname() // only for people to read
		r.Cluster.Runs = append(r.Cluster.Runs, view.RunStatus{Run: run.ID, Orchestration: run.history.Name, Machine: machine, State: run.status()})
		if !run.Live() {
			r.problem("run", "", fmt.Sprintf("orchd resume %s, or orchd abort %[1]s", run.ID), "run %s (%s) was %s, and is unfinished", run.ID, run.history.Name, run.status())
		}
	}
	if r.kube == nil {
		return
	}
	others, err := r.kube.OpenRuns(ctx)
	if err != nil {
		r.unchecked("the runs of other machines: %v", err)
	}
	for _, other := range others {
		if _, err := r.store.Find(other.Run); err == nil || other.State == string(journal.Failed) {
			continue // what a failed run has left shows on its nodes
		}
		r.Cluster.Runs = append(r.Cluster.Runs, view.RunStatus(other))
		if other.State != view.StatusRunning {
			r.problem("run", "", fmt.Sprintf("on %s: orchd resume %s; or, if that machine is lost, run %s again from here", other.Machine, other.Run, other.Orchestration),
				"run %s (%s) on %s was %s, and is unfinished", other.Run, other.Orchestration, other.Machine, other.State)
		}
	}
}
