package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

const (
	// Work is done a batch ahead, within these bounds.
	fewestAhead, mostAhead = 2, 64
	// mostAheadAtOnce spares a mirror a whole large batch.
	mostAheadAtOnce = 16
)

// A lookahead calls the Anticipators of the hosts that are next. Only the loop touches it.
type lookahead struct {
	// states are those that have any.
	states []int
	begun  map[sched.TaskID]bool
	byHost map[*state.Host]*headStart

	slots   *semaphore.Weighted
	running sync.WaitGroup
}

// A headStart is the work that is done ahead on one host.
type headStart struct {
	// dequeue drops it unless it has begun, and cancel cuts it short.
	dequeue, cancel context.CancelFunc
	done            chan struct{}
}

func newLookahead(p *plan.Plan) *lookahead {
	ahead := &lookahead{begun: map[sched.TaskID]bool{}, byHost: map[*state.Host]*headStart{}, slots: semaphore.NewWeighted(mostAheadAtOnce)}
	anticipates := func(partition *plan.Partition) bool {
		return slices.ContainsFunc(partition.Tasks, func(task *plan.Task) bool { return len(anticipators(task)) > 0 })
	}
	for i, s := range p.States {
		if s.Targeted && !s.Precheck && len(s.OnChanges)+len(s.OnFail) == 0 && slices.ContainsFunc(s.Partitions, anticipates) {
			ahead.states = append(ahead.states, i)
		}
	}
	return ahead
}

// anticipators leaves out the steps that may not run.
func anticipators(task *plan.Task) (found []state.Anticipator) {
	for i := 0; i < len(task.Steps); i += 1 + task.Steps[i].Covers {
		step := task.Steps[i]
		if anticipator, ok := step.State.(state.Anticipator); ok && step.Guards == nil && step.OnChanges == nil {
			found = append(found, anticipator)
		}
	}
	return found
}

// lookAhead is called with the records of each decision. Nothing is done ahead until a host has its turn.
func (l *loop) lookAhead(ctx context.Context, records []journal.Record) {
	starts := func(r journal.Record) bool {
		return r.Event == journal.HostStarted && slices.ContainsFunc(l.ahead.states, func(i int) bool { return l.Plan.States[i].Name == r.State })
	}
	if !slices.ContainsFunc(records, starts) {
		return
	}
	for _, turn := range l.machine.Upcoming(l.ahead.states, fewestAhead, mostAhead) {
		if !l.ahead.begun[turn.ID] && l.ahead.byHost[turn.Host].over() {
			l.ahead.begin(ctx, turn, &state.Call{Run: l.Run, Host: turn.Host, Reporter: l.warner(turn.Host)})
		}
	}
}

// warner passes on only warnings, since nobody waits for work that is done ahead.
func (l *loop) warner(h *state.Host) state.Reporter {
	return newReporter(journal.Record{Host: h.Name}, func(r journal.Record) {
		if r.Event == journal.Warning {
			l.send(message{note: r})
		}
	})
}

func (a *lookahead) begin(ctx context.Context, turn sched.Turn, call *state.Call) {
	ctx, cancel := context.WithCancel(ctx)
	queued, dequeue := context.WithCancel(ctx)
	start := &headStart{dequeue: dequeue, cancel: cancel, done: make(chan struct{})}
	a.begun[turn.ID], a.byHost[turn.Host] = true, start
	a.running.Go(func() {
		defer close(start.done)
		defer cancel()
		if a.slots.Acquire(queued, 1) != nil {
			return
		}
		defer a.slots.Release(1)
		for _, step := range anticipators(turn.Task) {
			if err := contain(func() error { step.Anticipate(ctx, call); return nil }); err != nil {
				call.Warn("%v", err)
			}
		}
	})
}

// stop returns once no work is being done ahead.
func (a *lookahead) stop() {
	for _, start := range a.byHost {
		start.cancel()
	}
	a.running.Wait()
}

func (s *headStart) over() bool {
	if s == nil {
		return true
	}
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// await keeps a host's steps from running beside its head start.
func (s *headStart) await(ctx context.Context, reporter state.Reporter) {
	if s.over() {
		return
	}
	s.dequeue()
	defer context.AfterFunc(ctx, s.cancel)()
	select {
	case <-s.done:
	case <-time.After(time.Second):
		reporter.Waiting("the downloads and checks that began ahead of its turn")
		<-s.done
	}
}
