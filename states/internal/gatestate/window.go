package gatestate

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const day = 24 * time.Hour

// A window is a stretch of wall-clock time that recurs. It belongs to the day on which it starts.
type window struct {
	Days []days `yaml:"days" doc:"The days on which it starts, as in sat, mon-fri or weekends; by default every day."`
	From *clock `yaml:"from" doc:"When it opens on those days."`
	To   *clock `yaml:"to" doc:"When it closes, on the next day if that is before from. Without either it lasts the whole day."`
	Zone zone   `yaml:"zone" doc:"The time zone, such as Europe/Berlin; by default UTC."`
}

func (w *window) Vet() error {
	switch from, to := w.hours(); {
	case w.Days == nil && w.From == nil && w.To == nil:
		return errors.New("a window needs days, or from and to")
	case w.Days != nil && len(w.Days) == 0:
		return errors.New("days is empty, so the window would never open; leave it out to mean every day")
	case (w.From == nil) != (w.To == nil):
		return errors.New("a window needs both from and to, or neither for the whole day")
	case from == clock(day):
		return errors.New("a window cannot open at 24:00; write 00:00, and name the next day")
	case from == to:
		return errors.New("from and to are the same, which could mean no time or a whole day; a whole day is from 00:00 to 24:00")
	}
	return nil
}

func (w *window) hours() (from, to clock) {
	if w.From == nil || w.To == nil {
		return 0, clock(day)
	}
	return *w.From, *w.To
}

func (w *window) startDays() (all days) {
	if w.Days == nil {
		return everyDay
	}
	for _, some := range w.Days {
		all |= some
	}
	return all
}

func (w *window) String() string {
	from, to := w.hours()
	return fmt.Sprintf("%s %s-%s %s", w.startDays(), from, to, w.Zone.location())
}

// A span is one occurrence of a window. It includes opens, and not closes.
type span struct{ opens, closes time.Time }

// around lists the occurrences from yesterday's on. It looks two weeks ahead, since the change
// to summer time can swallow one whole.
func (w *window) around(now time.Time) (spans []span) {
	from, to := w.hours()
	if to < from {
		to += clock(day)
	}
	year, month, today := now.In(w.Zone.location()).Date()
	for offset := -1; offset <= 14; offset++ {
		date := time.Date(year, month, today+offset, 0, 0, 0, 0, time.UTC)
		s := span{w.Zone.reaches(date.Add(time.Duration(from))), w.Zone.reaches(date.Add(time.Duration(to)))}
		if w.startDays().has(date.Weekday()) && s.closes.After(s.opens) {
			spans = append(spans, s)
		}
	}
	return spans
}

// nextSpan returns the open time that includes now, or else the next one. Windows that touch count as one.
func nextSpan(windows []window, now time.Time) span {
	var spans []span
	for i := range windows {
		spans = append(spans, windows[i].around(now)...)
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return !s.closes.After(now) })
	slices.SortFunc(spans, func(a, b span) int { return a.opens.Compare(b.opens) })
	next := spans[0]
	for _, s := range spans[1:] {
		if !s.opens.After(next.closes) && s.closes.After(next.closes) {
			next.closes = s.closes
		}
	}
	return next
}
