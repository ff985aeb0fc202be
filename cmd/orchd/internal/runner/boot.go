package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orchd/engine"
	"orchd/engine/journal"
	"orchd/engine/state"
)

// BootGrace is how long after its last record a run is resumed with nobody there. Later, its plan
// may be out of date, and the hour may be one at which nobody wants reboots.
const BootGrace = time.Hour

// resumeAtBoot continues only what this machine's crash or shutdown cut short.
func (e *execution) resumeAtBoot(ctx context.Context) error {
	if !e.stored.unfinished() {
		e.outcome.Note = fmt.Sprintf("Run %s failed, and is left for you: `orchd show %[1]s` says why.", e.stored.ID)
		return nil
	}
	records, journalErr := journal.Read(e.stored.Journal())
	inputs, inputsErr := e.stored.Inputs()
	if journalErr != nil || inputsErr != nil {
		return withKind(Busy, e.stored.blockingError())
	}
	if reason := needsOperator(records, inputs.Hosts, time.Now()); reason != "" {
		return withKind(Busy, fmt.Errorf("not resuming unattended, because %s: %w", reason, e.stored.blockingError()))
	}
	return e.resume(ctx, engine.Undecided)
}

// needsOperator says why an unfinished run must not go on by itself, or "" if it may.
func needsOperator(records []journal.Record, hosts []*state.Host, now time.Time) string {
	if len(records) == 0 {
		return "the run had not begun"
	}
	if now.Sub(records[len(records)-1].Time).Abs() > BootGrace {
		return "the run stopped more than an hour ago"
	}
	var askedToStop bool
	for _, record := range records {
		askedToStop = record.Event == journal.RunInterrupting || askedToStop && record.Event != journal.RunResumed
	}
	// The shutdown that a run orders for its own host signals it as an operator would, and then kills it.
	history := journal.Fold(records)
	onOwnHost := slices.ContainsFunc(history.Tasks(), func(task *journal.TaskHistory) bool {
		return task.Result == "" && slices.ContainsFunc(hosts, func(h *state.Host) bool { return h.Self && h.Name == task.Host })
	})
	if history.Result != "" || history.Pause != "" || askedToStop && !onOwnHost {
		return "the run was asked to stop"
	}
	return ""
}
