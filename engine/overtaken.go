package engine

import (
	"context"

	"orchd/engine/journal"
)

// giveWay ends a run that has been overtaken. Its steps stay on record as a crash would leave them,
// since what they last reported is only the echo of the loss.
func (l *loop) giveWay() (journal.Result, error) {
	l.awaitWork()
	cause := context.Cause(l.Overtaken)
	end := journal.Record{Event: journal.RunFinished, Result: journal.Failed, Error: cause.Error()}
	_ = l.write([]journal.Record{end}, true) // without it the run counts as killed, which is as safe
	return journal.Failed, cause
}
