package gatestate

import (
	"fmt"
	"go/build"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/engine/document"
)

// decode fills into from YAML, and returns the faults as text.
func decode[T any](t *testing.T, yaml string, into *T) string {
	t.Helper()
	node, faults := document.Parse("pillar", []byte(yaml))
	if faults != nil {
		t.Fatal(faults)
	}
	return document.Decode(node, into).Error()
}

func mustDecode[T any](t *testing.T, yaml string, into *T) *T {
	t.Helper()
	if faults := decode(t, yaml, into); faults != "" {
		t.Fatal(faults)
	}
	return into
}

func TestWindowsAreTakenAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		`{days: [SAT, Thurs., mondays]}`:                           "Mon,Thu,Sat 00:00-24:00 UTC",
		`{days: Mon-Fri, from: 22:00, to: 4:30, zone: utc}`:        "Mon,Tue,Wed,Thu,Fri 22:00-04:30 UTC",
		`{days: "fri to mon", from: 10 p.m., to: midnight}`:        "Mon,Fri,Sat,Sun 22:00-00:00 UTC",
		`{days: "tue, thu and sat", from: 12am, to: noon}`:         "Tue,Thu,Sat 00:00-12:00 UTC",
		`{days: [weekends, wed], from: 22h, to: "24:00"}`:          "Wed,Sat,Sun 22:00-24:00 UTC",
		`{days: [weekdays, sat..sun], zone: america/new york}`:     "daily 00:00-24:00 America/New_York",
		`{days: every day, zone: America/Port-au-Prince}`:          "daily 00:00-24:00 America/Port-au-Prince",
		`{from: "01:02:03", to: "3:30 PM", zone: "+05:30"}`:        "daily 01:02:03-15:30 +05:30",
		`{days: [sat], from: 22h30, to: 4am, zone: Europe/Berlin}`: "Sat 22:30-04:00 Europe/Berlin",
	} {
		if got := mustDecode(t, typed, &window{}).String(); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestDoubtfulWindowsAreRefused(t *testing.T) {
	for typed, want := range map[string]string{
		`{}`:                             "needs days",
		`{days: []}`:                     "would never open",
		`{days: ""}`:                     "not a day",
		`{days: s}`:                      "not a day",
		`{days: mon-}`:                   "not a day",
		`{days: 6}`:                      "ambiguous",
		`{days: mon-mon}`:                "whole week",
		`{from: "22:00"}`:                "both from and to",
		`{from: 10, to: 4}`:              "not a time of day",
		`{from: "22:60", to: "13pm"}`:    "not a time of day",
		`{from: "24:00", to: "02:00"}`:   "name the next day",
		`{from: "02:00", to: "2am"}`:     "the same",
		`{days: sat, zone: CST}`:         "ambiguous",
		`{days: sat, zone: Local}`:       "ambiguous",
		`{days: sat, zone: Europe/Brln}`: "unknown",
	} {
		if got := decode(t, typed, &window{}); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

// In 2027, Berlin's clocks skip 02:00-03:00 on Sunday 28 March, and repeat it on Sunday 31 October.
func TestNextSpan(t *testing.T) {
	const (
		night    = `{days: sat, from: "22:00", to: "04:00", zone: Europe/Berlin}`
		inTheGap = `{days: sun, from: "02:15", to: "02:45", zone: Europe/Berlin}`
		layout   = "Jan 2 15:04"
	)
	for _, c := range []struct{ what, windows, nowInUTC, want string }{
		{"the small hours of its own day", night, "Jan 9 01:00", "Jan 9 21:00 - Jan 10 03:00"},
		{"past midnight", night, "Jan 10 02:59", "Jan 9 21:00 - Jan 10 03:00"},
		{"the instant that it closes", night, "Jan 10 03:00", "Jan 16 21:00 - Jan 17 03:00"},
		{"a short night", night, "Mar 27 12:00", "Mar 27 21:00 - Mar 28 02:00"},
		{"a long night", night, "Oct 30 12:00", "Oct 30 20:00 - Oct 31 03:00"},
		{"skipped whole", inTheGap, "Mar 22 00:00", "Apr 4 00:15 - Apr 4 00:45"},
		{"repeated", inTheGap, "Oct 31 00:50", "Nov 7 01:15 - Nov 7 01:45"},
		{"its start is skipped", `{days: sun, from: "02:30", to: "05:00", zone: Europe/Berlin}`, "Mar 27 12:00", "Mar 28 01:00 - Mar 28 03:00"},
		{"midnight is skipped", `{days: sun, zone: America/Santiago}`, "Sep 4 12:00", "Sep 5 04:00 - Sep 6 03:00"},
		{"another date in UTC", `{days: sat, from: "01:00", to: "02:00", zone: Pacific/Auckland}`, "Jan 8 12:30", "Jan 8 12:00 - Jan 8 13:00"},
		{"windows that touch", `[{days: sun}, {days: sat, from: "20:00", to: "24:00"}]`, "Jan 9 21:00", "Jan 9 20:00 - Jan 11 00:00"},
	} {
		now, err := time.Parse("2006 "+layout, "2027 "+c.nowInUTC)
		if err != nil {
			t.Fatal(err)
		}
		next := nextSpan(*mustDecode(t, c.windows, new([]window)), now)
		if got := next.opens.UTC().Format(layout) + " - " + next.closes.UTC().Format(layout); got != c.want {
			t.Errorf("%s: got %s, want %s", c.what, got, c.want)
		}
	}
}

func TestAWindowIsOpenWhenTheWallClockSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := []string{"UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Kiritimati"}
	for range 3000 {
		from, to := random.IntN(96)*15, random.IntN(96)*15
		weekday := time.Weekday(random.IntN(7))
		now := time.Date(2027, 1, 1, 0, random.IntN(365*96)*15, 0, 0, time.UTC)
		if from == to {
			continue
		}
		typed := fmt.Sprintf(`{days: %s, from: "%d:%02d", to: "%d:%02d", zone: %s}`, weekday, from/60, from%60, to/60, to%60, zones[random.IntN(len(zones))])
		w := mustDecode(t, typed, &window{})
		wall := now.In(w.Zone.location())
		if changed, _ := wall.ZoneBounds(); now.Sub(changed) < time.Hour {
			continue // An hour that is repeated counts only the first time.
		}
		minute := wall.Hour()*60 + wall.Minute()
		want := wall.Weekday() == weekday && minute >= from && (minute < to || to < from) ||
			wall.Weekday() == (weekday+1)%7 && to < from && minute < to
		if open := !nextSpan([]window{*w}, now).opens.After(now); open != want {
			t.Fatalf("%s at %s: open is %t", typed, wall, open)
		}
	}
}

// Where the tests run there are zone files, which would hide the loss of the built-in ones.
func TestZonesAreBuiltIn(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil || !slices.Contains(pkg.Imports, "time/tzdata") {
		t.Errorf("time/tzdata is not imported: %v", err)
	}
}
