package engine

import (
	"context"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/plan"
)

// Close records the run as aborted without releasing or cleaning up any step. It serves where
// Abort cannot, because the journal was damaged or the plan cannot be had. Plan is not used.
func (d *Driver) Close(ctx context.Context) (journal.Result, error) {
	writer, _, err := journal.Open(d.Journal)
	if err != nil {
		return "", err
	}
	defer writer.Close()
	l := newLoop(d, sched.New(&plan.Plan{}), writer)
	l.machine.Abort()
	return l.run(ctx)
}
