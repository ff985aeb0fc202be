package queue

import (
	"slices"
	"testing"
	"time"

	"orchd/cmd/orchd/internal/config"
)

func TestAScheduleFiresOnceANightAndMakesUpForNothing(t *testing.T) {
	times, zone, err := (&config.Schedule{Cron: "30 2 * * *", Zone: "Europe/Berlin"}).Times()
	if err != nil {
		t.Fatal(err)
	}
	// The clocks go back on the 31st, and the machine sleeps through the night after.
	now, sleeps := time.Date(2027, 10, 30, 0, 0, 0, 0, zone), time.Date(2027, 11, 1, 1, 0, 0, 0, zone)
	s := &schedule{Schedule: Schedule{Next: times.Next(now)}, times: times, zone: zone}
	var fired []string
	for ; now.Before(sleeps.Add(36 * time.Hour)); now = now.Add(time.Minute) {
		if now.Equal(sleeps) {
			now = now.Add(8 * time.Hour)
		}
		if s.advance(now.UTC()) {
			fired = append(fired, now.Format("Jan 2 15:04"))
		}
	}
	if want := []string{"Oct 30 02:30", "Oct 31 02:30", "Nov 2 02:30"}; !slices.Equal(fired, want) {
		t.Errorf("it fired at %q, want %q", fired, want)
	}
}
