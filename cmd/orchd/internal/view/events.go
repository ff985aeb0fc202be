// Package view shows plans, runs and their history, to people and to programs.
package view

import (
	"encoding/json"
	"io"
	"time"

	"orchd/engine/journal"
)

// An Event is a line of `orchd run -o json`.
type Event struct {
	Run string `json:"run"`
	journal.Record
	// LeftOut names the hosts that were left out, in run.finished.
	LeftOut []string `json:"left_out,omitempty"`
}

// WriteEvent prints one event on one line.
func WriteEvent(w io.Writer, event Event) {
	// The memo is the kind's own business, and no part of the contract.
	event.Memo = nil
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(event) // a reader that has gone away must not disturb the run
}

// Events prints a run's progress as JSON, one event a line.
type Events struct {
	w       io.Writer
	run     string
	history *journal.History
}

// NewEvents prints the records that the caller folds into history.
func NewEvents(w io.Writer, run string, history *journal.History) Events {
	return Events{w, run, history}
}

// Record prints a record that is already in the history.
func (e Events) Record(r journal.Record) {
	event := Event{Run: e.run, Record: r}
	if r.Event == journal.RunFinished {
		for _, exclusion := range e.history.LeftOut {
			event.LeftOut = append(event.LeftOut, exclusion.Host)
		}
	}
	WriteEvent(e.w, event)
}

// Tick has nothing to add.
func (Events) Tick(time.Time) {}

// Close has nothing to clear away.
func (Events) Close() {}

// WriteJSON prints a value, indented.
func WriteJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
