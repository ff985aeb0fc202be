package gatestate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A minimal admin node has no zone files.
)

const day = 24 * time.Hour

// A window is a stretch of wall-clock time that recurs. It belongs to the day on which it starts.
type window struct {
	Days []time.Weekday `yaml:"days" doc:"The days on which it starts; by default every day."`
	From *clock         `yaml:"from" doc:"When it opens on those days."`
	To   *clock         `yaml:"to" doc:"When it closes, on the next day if that is before from. Without either it lasts the whole day."`
	Zone zone           `yaml:"zone" doc:"The time zone, such as Europe/Berlin; by default UTC."`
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

func (w *window) String() string {
	days := "daily"
	if w.Days != nil {
		var names []string
		for _, d := range w.Days {
			names = append(names, d.String()[:3])
		}
		days = strings.Join(names, ",")
	}
	from, to := w.hours()
	return fmt.Sprintf("%s %s-%s %s", days, from, to, w.Zone.location())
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
		if (w.Days == nil || slices.Contains(w.Days, date.Weekday())) && s.closes.After(s.opens) {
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

// A clock is a time of day, as the time that a wall clock shows since midnight.
type clock time.Duration

func (c *clock) UnmarshalText(text []byte) error {
	typed := strings.ToUpper(strings.ReplaceAll(string(text), " ", ""))
	if typed == "24:00" || typed == "24:00:00" {
		*c = clock(day)
		return nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3PM"} {
		if t, err := time.Parse(layout, typed); err == nil {
			*c = clock(t.Sub(t.Truncate(day)))
			return nil
		}
	}
	return fmt.Errorf("%q is not a time of day; write it as in 22:00", text)
}

func (c clock) String() string {
	seconds := int(time.Duration(c).Seconds())
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), ":00")
}

// A zone is a time zone. The zero value is UTC.
type zone struct{ named *time.Location }

func (z *zone) location() *time.Location { return cmp.Or(z.named, time.UTC) }

// UnmarshalText refuses abbreviations and offsets, which know nothing of daylight saving.
func (z *zone) UnmarshalText(text []byte) (err error) {
	name := strings.TrimSpace(string(text))
	if slices.Contains([]string{"UTC", "GMT", "Z"}, strings.ToUpper(name)) {
		return nil
	}
	if z.named, err = time.LoadLocation(name); err != nil || !strings.Contains(name, "/") {
		return fmt.Errorf("the time zone %q is unknown or ambiguous; write UTC, or a name such as Europe/Berlin", name)
	}
	return nil
}

// reaches returns the first instant at which the zone's clocks show wall, or jump past it.
// wall is that reading, written as if in UTC. time.Date leaves both cases unspecified.
func (z *zone) reaches(wall time.Time) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(z.location()).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if t := wall.Add(-offset); offsetAt(t) == offset {
			return t.In(z.location())
		}
	}
	jump, _ := wall.Add(-before).In(z.location()).ZoneBounds()
	return jump
}
