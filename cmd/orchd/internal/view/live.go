package view

import (
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

// Live shows a run on a terminal: the plain lines, and below them what is in flight.
type Live struct {
	screen   *Screen
	lines    *Lines
	board    board
	timeLeft func(now time.Time) (time.Duration, bool)
	// reckoned is when timeLeft was last asked.
	reckoned time.Time
}

// A LiveRun is a run that a Live shows.
type LiveRun struct {
	ID      string
	Plan    *plan.Plan
	History *journal.History
	// TimeLeft reports false while nobody can tell.
	TimeLeft func(now time.Time) (time.Duration, bool)
}

// NewLive shows the records that the caller folds into the run's history.
func NewLive(screen *Screen, color bool, run LiveRun) *Live {
	l := &Live{screen: screen, timeLeft: run.TimeLeft, board: board{plan: run.Plan, history: run.History}}
	l.lines = NewLines(backlog{screen}, run.ID, run.Plan, run.History)
	l.lines.style.Color = color
	l.lines.style.Width, _ = screen.size()
	return l
}

// Record notes a record that is already in the history. The next tick shows it.
func (l *Live) Record(r journal.Record) {
	switch r.Event {
	case journal.RunStarted, journal.RunResumed:
		l.board.since = r.Time
	case journal.RunAborting:
		l.board.since, l.board.ending = r.Time, "aborting"
	case journal.RunInterrupting:
		l.board.ending = "stopping"
	case journal.RunPausing:
		l.board.ending = "pausing"
	}
	l.lines.Record(r)
}

// Tick draws.
func (l *Live) Tick(now time.Time) {
	width, height := l.screen.size()
	l.lines.style.Width = width
	if width == 0 || l.board.since.IsZero() || l.board.history.Result != "" {
		l.lines.Tick(now)
		l.screen.show(nil)
		return
	}
	if now.Sub(l.reckoned) >= time.Second {
		l.board.left, l.board.leftKnown = l.timeLeft(now)
		l.reckoned = now
	}
	// Some of the terminal is left to the finished lines.
	l.screen.show(l.board.render(Style{Width: width - 1, Color: l.lines.style.Color}, height*2/3, now))
}

// Close clears the footer away.
func (l *Live) Close() { l.screen.show(nil) }
