package queue

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
)

// lateness is how long after its time a schedule still fires. Beyond that the machine has slept, or its clock has jumped.
const lateness = 5 * time.Minute

// A Schedule is one of the config's, as it stands.
type Schedule struct {
	Name string `json:"name"`
	Cron string `json:"cron"`
	Zone string `json:"zone"`
	catalog.Order
	Next time.Time `json:"next"`
	// StoppedBy is the request whose failure has stopped it, if any.
	StoppedBy string   `json:"stopped_by,omitempty"`
	Last      *Request `json:"last,omitempty"`
}

type schedule struct {
	Schedule
	asked catalog.Order
	times cron.Schedule
	zone  *time.Location
	// planning says that its request is not stored yet.
	planning bool
}

// loadSchedules looks only ahead, so what was missed while the server was down stays missed.
func (q *Queue) loadSchedules(ctx context.Context, now time.Time) error {
	uses := map[string]int{}
	for _, configured := range q.Settings.Schedules {
		name := cmp.Or(configured.Name, configured.Run)
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s~%d", name, uses[name])
		}
		order := catalog.NewOrder(configured.Run, configured.Order)
		masker, err := q.Runner.Masker(ctx, order.Params)
		if err == nil {
			err = q.Catalog.Check(ctx, order)
		}
		times, zone, timesErr := configured.Times()
		if err := cmp.Or(err, timesErr); err != nil {
			return fmt.Errorf("serve.schedules: %s: %w", name, err)
		}
		q.schedules = append(q.schedules, &schedule{
			Schedule: Schedule{Name: name, Cron: configured.Cron, Zone: zone.String(), Order: order.Masked(masker.Mask), Next: times.Next(now.In(zone))},
			asked:    order, times: times, zone: zone,
		})
	}
	return nil
}

// advance moves on to the next time, and reports whether one is due now.
func (s *schedule) advance(now time.Time) (due bool) {
	if now.Before(s.Next) {
		return false
	}
	was := s.Next
	// Where the clocks go back, the same time of day comes twice.
	if s.Next = s.times.Next(now.In(s.zone)); s.Next.Format(time.DateTime) == was.Format(time.DateTime) {
		s.Next = s.times.Next(s.Next)
	}
	return now.Sub(was) < lateness
}

func (q *Queue) fireSchedules(ctx context.Context, now time.Time) {
	for _, s := range q.schedules {
		if !s.advance(now) {
			continue
		}
		by := login.User{Name: "(schedule " + s.Name + ")"}
		if obstacle := q.obstacleOf(s); obstacle != "" {
			_ = q.log(Request{}, by, "skip", obstacle) // It is in the server's log too.
			continue
		}
		s.planning = true
		q.busy.Go(func() {
			if _, err := q.Submit(ctx, Submission{Order: s.asked, By: by, schedule: s.Name}); err != nil {
				q.Runner.Log.Error().Msgf("schedule %s: %v", s.Name, err)
			}
			q.mu.Lock()
			defer q.mu.Unlock()
			s.planning = false
		})
	}
}

func (q *Queue) obstacleOf(s *schedule) string {
	r, found := q.newest(func(r *record) bool { return r.Schedule == s.Name && (r.Halts || r.State.Open()) })
	switch {
	case s.planning:
		return "its last request is still being planned"
	case r.Halts:
		return "it has stopped, because request " + r.ID + " failed"
	case found:
		return fmt.Sprintf("request %s is still %s", r.ID, r.State)
	}
	return ""
}

// Schedules lists them in the config's order.
func (q *Queue) Schedules() []Schedule {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := []Schedule{}
	for _, s := range q.schedules {
		shown := s.Schedule
		if last, found := q.newest(func(r *record) bool { return r.Schedule == s.Name }); found {
			shown.Last = &last.Request
		}
		halting, _ := q.halting(s.Name)
		shown.StoppedBy = halting.ID
		all = append(all, shown)
	}
	return all
}

func (q *Queue) halting(name string) (record, bool) {
	return q.newest(func(r *record) bool { return r.Schedule == name && r.Halts })
}

// Continue lets a schedule go on that a failure has stopped.
func (q *Queue) Continue(name string, by login.User) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.ContainsFunc(q.schedules, func(s *schedule) bool { return s.Name == name }) {
		return problem.New(http.StatusNotFound, "there is no schedule %q", name)
	}
	r, found := q.halting(name)
	if !found {
		return conflict("schedule %s has not stopped", name)
	}
	r.Halts = false
	return q.put(r, by, "continue", "schedule "+name)
}
