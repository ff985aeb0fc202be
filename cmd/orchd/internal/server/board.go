package server

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"orchd/cmd/orchd/internal/report"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
)

// A board shows this much of a large run. Each host has a page of its own.
const (
	mostLanes    = 40
	mostFlights  = 20
	mostFailures = 10
)

// A board is the part of a run's page that all viewers share: the report's graph and timeline, and what is in flight.
type board struct {
	report.Page
	Flights []flight
	// Hosts counts those with work, and Done those that are through.
	Hosts, Done                             int
	OtherLanes, OtherFlights, OtherFailures int
}

// A flight is a step that is running, or a state that holds its hosts back.
type flight struct {
	Host, State, Step, Waiting string
	Took                       time.Duration
}

func newBoard(run report.Run) board {
	b := board{Page: report.NewPage(run)}
	b.Hosts, b.Done = progress(run)
	if run.Status == view.StatusRunning {
		b.Flights, b.OtherFlights = first(flights(run), mostFlights)
	}
	b.Failures, b.OtherFailures = first(b.Failures, mostFailures)
	// By rank, as in the report, the colours would change places while the run is live.
	sort.Slice(b.Legend, func(i, j int) bool { return b.Legend[i].Name < b.Legend[j].Name })
	for i, total := range b.Legend {
		total.Color = i + 1
	}
	b.keepNotableLanes(run.Now)
	return b
}

func first[T any](all []T, most int) (shown []T, others int) {
	return all[:min(most, len(all))], max(0, len(all)-most)
}

// keepNotableLanes keeps the hosts that have failed or are in flight, and then those that were last at work.
func (b *board) keepNotableLanes(now time.Time) {
	if len(b.Lanes) <= mostLanes {
		return
	}
	notable, places := make([]time.Time, len(b.Lanes)), make([]int, len(b.Lanes))
	for i, lane := range b.Lanes {
		if places[i] = i; lane.Failed {
			notable[i] = now.Add(time.Hour)
		} else if n := len(lane.Steps); n > 0 {
			notable[i] = cmp.Or(lane.Steps[n-1].Finished, now)
		}
	}
	slices.SortStableFunc(places, func(i, j int) int { return notable[j].Compare(notable[i]) })
	places, b.OtherLanes = first(places, mostLanes)
	kept := b.Lanes[:0:0]
	for _, i := range slices.Sorted(slices.Values(places)) {
		kept = append(kept, b.Lanes[i])
	}
	b.Lanes = kept
}

// flights puts first those that have been at it longest.
func flights(run report.Run) (all []flight) {
	for _, s := range run.States {
		if s.Waiting != "" && s.Result == "" {
			all = append(all, flight{State: s.Name, Waiting: s.Waiting})
		}
		for _, task := range s.Tasks {
			if step := task.Current(); step != nil {
				all = append(all, flight{task.Host, s.Name, step.Name, step.Waiting, run.Now.Sub(step.Started).Truncate(time.Second)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b flight) int { return cmp.Compare(b.Took, a.Took) })
	return all
}

// progress counts neither pre-checks, nor states that were skipped or that only follow a failure, nor hosts that were left out.
func progress(run report.Run) (hosts, done int) {
	if run.Outline == nil {
		return 0, 0
	}
	skipped, through := map[string]bool{}, map[string]bool{}
	for _, s := range run.States {
		skipped[s.Name] = s.Result == journal.Skipped
	}
	for _, s := range run.Outline.States {
		if s.Precheck || skipped[s.Name] || len(s.OnFail) > 0 {
			continue
		}
		for _, host := range s.Hosts() {
			soFar, seen := through[host]
			task := run.Task(s.Name, host)
			through[host] = (soFar || !seen) && task != nil && task.Result.Succeeded()
		}
	}
	for _, exclusion := range run.LeftOut {
		delete(through, exclusion.Host)
	}
	for _, isThrough := range through {
		if isThrough {
			done++
		}
	}
	return len(through), done
}
