package gatestate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A minimal admin node has no zone files.
)

// A clock is a time of day, as the time that a wall clock shows since midnight.
type clock time.Duration

var namedTimes = map[string]time.Duration{"MIDNIGHT": 0, "NOON": 12 * time.Hour, "24:00": day, "24:00:00": day}

func (c *clock) UnmarshalText(text []byte) error {
	typed := strings.NewReplacer(" ", "", ".M.", "M").Replace(strings.ToUpper(string(text)))
	if named, ok := namedTimes[typed]; ok {
		*c = clock(named)
		return nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "15H04", "15H", "3:04PM", "3PM"} {
		if t, err := time.Parse(layout, typed); err == nil {
			*c = clock(t.Sub(t.Truncate(day)))
			return nil
		}
	}
	return fmt.Errorf("%q is not a time of day; write it as in 22:00 or 10pm", text)
}

func (c clock) String() string {
	seconds := int(time.Duration(c).Seconds())
	return strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60), ":00")
}

// A zone is a time zone. The zero value is UTC.
type zone struct{ named *time.Location }

func (z *zone) location() *time.Location { return cmp.Or(z.named, time.UTC) }

var word = regexp.MustCompile(`[a-z]+`)

// UnmarshalText refuses abbreviations: CST names three zones, and CET may or may not mean summer time too.
func (z *zone) UnmarshalText(text []byte) error {
	name := strings.ReplaceAll(strings.TrimSpace(string(text)), " ", "_")
	if slices.Contains([]string{"UTC", "GMT", "Z"}, strings.ToUpper(name)) {
		return nil
	}
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		z.named = time.FixedZone(name, offset)
		return nil
	}
	capitalized := word.ReplaceAllStringFunc(strings.ToLower(name), func(w string) string { return strings.ToUpper(w[:1]) + w[1:] })
	for _, spelling := range []string{name, capitalized} {
		if named, err := time.LoadLocation(spelling); err == nil && strings.Contains(name, "/") {
			z.named = named
			return nil
		}
	}
	return fmt.Errorf("the time zone %q is unknown or ambiguous; write UTC, a name such as Europe/Berlin, or an offset such as +05:30", text)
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
