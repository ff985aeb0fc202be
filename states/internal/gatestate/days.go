package gatestate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// days is a set of the days of the week, with a bit for each.
type days uint8

const (
	everyDay days = 1<<7 - 1
	weekend  days = 1<<time.Saturday | 1<<time.Sunday
)

var (
	namedDays = map[string]days{
		"daily": everyDay, "everyday": everyDay, "all": everyDay, "*": everyDay,
		"weekend": weekend, "weekends": weekend, "weekday": everyDay &^ weekend, "weekdays": everyDay &^ weekend,
	}
	dayRange     = regexp.MustCompile(`\s*(?:-|–|\.\.|\bto\b|\bthrough\b)\s*`)
	daySeparator = regexp.MustCompile(`(?:[\s,]|\band\b)+`)
)

func (d days) has(day time.Weekday) bool { return d&(1<<day) != 0 }

// UnmarshalText takes names, ranges and lists of them, as in "mon-wed, sat".
func (d *days) UnmarshalText(text []byte) error {
	typed := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(string(text))), "every day", "daily")
	for _, item := range daySeparator.Split(dayRange.ReplaceAllString(typed, "-"), -1) {
		some, err := parseDays(item)
		if err != nil {
			return err
		}
		*d |= some
	}
	return nil
}

func parseDays(item string) (days, error) {
	if named, ok := namedDays[item]; ok {
		return named, nil
	}
	from, to, isRange := strings.Cut(item, "-")
	first, err := parseDay(from)
	if err != nil || !isRange {
		return 1 << first, err
	}
	last, err := parseDay(to)
	if err != nil {
		return 0, err
	}
	if last == first {
		return 0, fmt.Errorf("%q could mean one day or the whole week; write the one day, or daily", item)
	}
	set := days(1 << last)
	for day := first; day != last; day = (day + 1) % 7 {
		set |= 1 << day
	}
	return set, nil
}

// parseDay takes the English name of a day, or its first two letters or more.
func parseDay(name string) (time.Weekday, error) {
	name = strings.TrimSuffix(name, ".")
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(day.String())+"s", name) {
			return day, nil
		}
	}
	if _, err := strconv.Atoi(name); err == nil {
		return 0, fmt.Errorf("day %s is ambiguous, as weeks start on different days; write its name, as in sat", name)
	}
	return 0, fmt.Errorf("%q is not a day; write mon, tue, wed, thu, fri, sat or sun, or a range such as mon-fri", name)
}

func (d days) String() string {
	if d == everyDay {
		return "daily"
	}
	var names []string
	for i := range time.Weekday(7) {
		if day := (time.Monday + i) % 7; d.has(day) {
			names = append(names, day.String()[:3])
		}
	}
	return strings.Join(names, ",")
}
