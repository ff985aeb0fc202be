package engine

import (
	"fmt"
	"sync"

	"orchd/engine/journal"
)

// A reporter turns what a step or a policy says into records. A kind may use it from several goroutines.
type reporter struct {
	where   journal.Record
	deliver func(journal.Record)

	mu      sync.Mutex
	waiting string
}

func newReporter(where journal.Record, deliver func(journal.Record)) *reporter {
	return &reporter{where: where, deliver: deliver}
}

func (r *reporter) Waiting(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.where
	record.Event, record.Note = journal.StepWaiting, fmt.Sprintf(format, args...)
	if record.Step == 0 {
		record.Event = journal.StateWaiting
	}
	if record.Note != r.waiting {
		r.waiting = record.Note
		r.deliver(record)
	}
}

func (r *reporter) Warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := r.where
	record.Event, record.Note = journal.Warning, fmt.Sprintf(format, args...)
	r.deliver(record)
}
