package document

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	bareNumber   = regexp.MustCompile(`^\d+(\.\d+)?$`)
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) *(\pL+)[ ,]*`)
)

var units = []struct {
	names []string
	// The unit is times as long as the unit that Go calls base.
	base  string
	times time.Duration
}{
	{[]string{"ns"}, "ns", 1},
	{[]string{"us", "µs"}, "us", 1},
	{[]string{"ms"}, "ms", 1},
	{[]string{"s", "sec", "secs", "second", "seconds"}, "s", 1},
	{[]string{"m", "min", "mins", "minute", "minutes"}, "m", 1},
	{[]string{"h", "hr", "hrs", "hour", "hours"}, "h", 1},
	{[]string{"d", "day", "days"}, "h", 24},
	{[]string{"w", "week", "weeks"}, "h", 7 * 24},
}

// ParseDuration takes seconds (90), or numbers with units up to weeks (90s, 1h30m, 2d, 5 min).
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	switch {
	case bareNumber.MatchString(rest):
		rest += "s"
	case strings.HasPrefix(rest, "-"):
		return 0, fmt.Errorf("the duration %q is negative", text)
	case strings.Contains(rest, ":"):
		return 0, fmt.Errorf("the duration %q is ambiguous; give the units, as in 1h30m or 1m30s", text)
	}
	var total time.Duration
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%q is not a duration; write it as in 90s, 10m, 1h30m or 2d", text)
		}
		d, err := durationOf(part[1], part[2], math.MaxInt64-total)
		if err != nil {
			return 0, fmt.Errorf("the duration %q %w", text, err)
		}
		total, rest = total+d, rest[len(part[0]):]
	}
	return total, nil
}

func durationOf(number, unit string, limit time.Duration) (time.Duration, error) {
	if unit == "M" {
		return 0, fmt.Errorf("is ambiguous; write %sm for minutes, and months as days", number)
	}
	for _, u := range units {
		if slices.Contains(u.names, strings.ToLower(unit)) {
			d, err := time.ParseDuration(number + u.base)
			if err != nil || d > limit/u.times {
				return 0, fmt.Errorf("is too long: %s%s", number, unit)
			}
			return d * u.times, nil
		}
	}
	return 0, fmt.Errorf("has the unknown unit %q; the units are ms, s, m, h, d and w", unit)
}

var (
	// dateParts splits a moment into date, time of day and zone.
	dateParts = regexp.MustCompile(`^(.+?)(?:(?:[Tt]|,? +)(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm]\b)?) *(.*))?$`)
	yearLast  = regexp.MustCompile(`^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}$`)

	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006",
		"Jan 2 2006", "January 2 2006", "Jan 2, 2006", "January 2, 2006",
	}
	clockLayouts  = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	offsetLayouts = []string{"-07:00", "-0700", "-07"}
)

// ParseTime takes a date, with or without a time of day and a zone. Without a zone it is UTC, so
// that a file means the same on every machine.
func ParseTime(text string) (time.Time, error) {
	malformed := fmt.Errorf("%q is not a date; write it as in 2027-01-09 or 2027-01-09T02:00:00Z", text)
	parts := dateParts.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return time.Time{}, malformed
	}
	if yearLast.MatchString(parts[1]) {
		return time.Time{}, fmt.Errorf("the order of day and month in %q is ambiguous; write year-month-day, as in 2027-01-09", text)
	}
	date, dateOK := parseAny(dateLayouts, parts[1])
	clock, clockOK := parseAny(clockLayouts, strings.ToUpper(strings.ReplaceAll(cmp.Or(parts[2], "0:00"), " ", "")))
	if !dateOK || !clockOK {
		return time.Time{}, malformed
	}
	zone, err := parseZone(parts[3])
	if err != nil {
		return time.Time{}, err
	}
	return time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone), nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func parseZone(text string) (*time.Location, error) {
	if slices.Contains([]string{"", "Z", "UTC", "GMT"}, strings.ToUpper(text)) {
		return time.UTC, nil
	}
	if t, ok := parseAny(offsetLayouts, text); ok {
		_, offset := t.Zone()
		return time.FixedZone("", offset), nil
	}
	if strings.Contains(text, "/") {
		if zone, err := time.LoadLocation(text); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("the time zone %q is unknown or ambiguous; write Z, an offset such as +01:00, or a name such as Europe/Berlin", text)
}
