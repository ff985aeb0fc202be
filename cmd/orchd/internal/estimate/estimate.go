package estimate

import (
	"maps"
	"slices"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

// An Estimate is the time that a plan's work should take. It does not count the time for which
// admission policies hold hosts back.
type Estimate struct {
	Duration time.Duration
	// Runs is how many earlier runs it rests on.
	Runs int
	// Untimed names the steps that have never been seen to end, and so count for nothing.
	Untimed []string
}

// Total estimates a whole run. It reports false where most of the work has never been timed.
func (m *Model) Total(p *plan.Plan) (Estimate, bool) {
	return m.Left(p, &journal.History{}, time.Time{})
}

// Left estimates what remains of a live run. The run's own steps count as they end,
// so a first run has an estimate once about one host is through.
func (m *Model) Left(p *plan.Plan, live *journal.History, now time.Time) (Estimate, bool) {
	fresh := samples{}
	fresh.add(live, m.loaded)
	r := reckoning{typical: medians(m.past, fresh), live: live, now: now, passedOver: map[string]bool{}, untimed: map[string]bool{}}
	for _, exclusion := range live.LeftOut {
		r.passedOver[exclusion.Host] = true
	}
	var longest time.Duration
	ends := make([]time.Duration, len(p.States))
	for i, s := range p.States {
		for _, requisite := range slices.Concat(s.Require, s.OnChanges, s.OnFail, s.After) {
			ends[i] = max(ends[i], ends[requisite])
		}
		ends[i] += r.state(s)
		longest = max(longest, ends[i])
	}
	return Estimate{Duration: longest, Runs: m.runs, Untimed: slices.Sorted(maps.Keys(r.untimed))}, r.timedSteps > r.untimedSteps
}

// A reckoning plays through the work that is left.
type reckoning struct {
	typical    map[key]time.Duration
	live       *journal.History
	now        time.Time
	passedOver map[string]bool

	// These tally the steps still to come, pre-checks aside.
	timedSteps, untimedSteps int
	untimed                  map[string]bool
}

func (r *reckoning) state(s *plan.State) (total time.Duration) {
	i := slices.IndexFunc(r.live.States, func(seen *journal.StateHistory) bool { return seen.Name == s.Name })
	if i < 0 && len(s.OnFail) > 0 || i >= 0 && r.live.States[i].Result.Succeeded() {
		return 0
	}
	for _, partition := range s.Partitions {
		total += r.partition(s, partition)
	}
	return total
}

// partition gives each host the slot that comes free first.
func (r *reckoning) partition(s *plan.State, p *plan.Partition) (end time.Duration) {
	inFlight, waiting, ended := r.remaining(s, p)
	var freeAt []time.Duration // in order
	for i, left := range slices.Concat(inFlight, waiting) {
		var start time.Duration
		width := p.Batch
		if ended+i <= p.Canary {
			width = 1
		}
		if i >= len(inFlight) && len(freeAt) >= width {
			start, freeAt = freeAt[0], freeAt[1:]
			if ended+i == p.Canary { // The last canary opens every slot.
				freeAt = slices.Repeat([]time.Duration{start}, min(p.Batch-1, len(waiting)))
			}
		}
		end = max(end, start+left)
		at, _ := slices.BinarySearch(freeAt, start+left+s.Interval)
		freeAt = slices.Insert(freeAt, at, start+left+s.Interval)
	}
	return end
}

// remaining returns the time that each unfinished host still needs, and how many are through.
func (r *reckoning) remaining(s *plan.State, p *plan.Partition) (inFlight, waiting []time.Duration, ended int) {
	for _, task := range p.Tasks {
		var host string
		if task.Host != nil {
			host = task.Host.Name
		}
		switch seen := r.live.Task(s.Name, host); {
		case seen == nil && r.passedOver[host]:
		case seen == nil || seen.Result == journal.Stopped:
			waiting = append(waiting, r.task(s, host, task, nil))
		case seen.Result == "":
			inFlight = append(inFlight, r.task(s, host, task, seen.Steps))
		default:
			ended++
		}
	}
	return inFlight, waiting, ended
}

func (r *reckoning) task(s *plan.State, host string, task *plan.Task, begun []*journal.StepHistory) (left time.Duration) {
	latest := &journal.StepHistory{}
	if len(begun) > 0 {
		latest = begun[len(begun)-1]
	}
	seen := map[string]int{}
	for i, step := range slices.Concat(task.Steps, task.Cleanup) {
		k := key{s.Name, host, stepID{step.Name, seen[step.Name]}}
		seen[step.Name]++
		switch {
		case i+1 > latest.Step:
			left += r.step(s, k)
		case i+1 == latest.Step && latest.Result == "":
			left += max(0, r.step(s, k)-r.now.Sub(latest.Started))
		}
	}
	return left
}

func (r *reckoning) step(s *plan.State, k key) time.Duration {
	for _, match := range k.widening() {
		if typical, known := r.typical[match]; known {
			if !s.Precheck {
				r.timedSteps++
			}
			return typical
		}
	}
	if !s.Precheck {
		r.untimedSteps++
		r.untimed[k.step.name] = true
	}
	return 0
}
