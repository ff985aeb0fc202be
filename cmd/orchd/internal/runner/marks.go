package runner

import (
	"context"

	"orchd/engine/state"
)

// clearMarks takes off the cluster what only makes sense while a run is live: taints on waiting Nodes, and
// second replicas. Every run with the Lease does so, since an earlier one may have been killed on another machine.
func (e *execution) clearMarks(ctx context.Context, reporter state.Reporter) {
	if e.locks.lease == nil {
		return
	}
	// A run that made no marks does not wait out an API outage on the chance of finding some.
	patience := lookTimeout
	if e.kube.Marked() {
		patience = tidyTimeout / 2
	}
	confirming, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Once another run has the lock, the marks are that run's.
	err := e.locks.lease.Confirm(confirming, func(string) {})
	if err != nil && !e.kube.Marked() {
		return
	}
	if err == nil {
		clearing, cancel := context.WithTimeout(ctx, tidyTimeout/2)
		defer cancel()
		err = e.kube.Sweep(clearing)
	}
	if err != nil {
		reporter.Warn("the taint orchd.io/waiting and the second replicas of surge may remain until the next run ends: %v", err)
	}
}
