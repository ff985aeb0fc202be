package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/state"
)

// healthKeeps is how long policies may hold all hosts back before the health checks must be repeated.
const healthKeeps = 10 * time.Minute

// easeInterval is how often a Ruling is asked whether it has eased.
const easeInterval = 50 * time.Millisecond

// A stall is a time in which a state has hosts waiting and none in flight.
// Only the state's one pending Admit touches it.
type stall struct {
	// began has no monotonic reading, so that a machine's sleep counts.
	began time.Time
	// waited holds, by policy, for how long in all the earlier ones have let some host through.
	waited []time.Duration
	// reached is how many policies were asked the last time, which was at asked.
	reached int
	asked   time.Time
	// idled says that Driver.Idle has been called.
	idled bool
}

// advance runs the clocks of the policies that were reached. The others pause, so that a gate
// that comes and goes cannot put off a later policy's timeout for ever.
func (s *stall) advance() {
	now := time.Now()
	for i := range s.reached {
		s.waited[i] += now.Sub(s.asked)
	}
	s.asked = now
}

func (s *stall) lasted(policy int) time.Duration {
	if policy == len(s.waited) {
		s.waited = append(s.waited, 0)
	}
	s.reached = policy + 1
	return s.waited[policy]
}

func (l *loop) stall(e sched.Admit) *stall {
	if l.stalls[e.State] == nil || len(e.InFlight) > 0 {
		l.stalls[e.State] = &stall{began: time.Now().Round(0)}
	}
	return l.stalls[e.State]
}

func (l *loop) queue(e sched.Admit) state.Queue {
	return state.Queue{
		Run: l.Run, Waiting: e.Waiting, Candidates: e.Waiting, InFlight: e.InFlight, LeftOut: e.LeftOut,
		Free: e.Free, Succeeded: e.Succeeded, Auto: e.Auto, Canary: e.Canary,
		Reporter: l.reporter(journal.Record{State: l.Plan.States[e.State].Name}),
	}
}

// admit asks the policies in turn, each choosing among the hosts that the one before let start.
func (d *Driver) admit(ctx context.Context, index int, queue state.Queue, stall *stall) sched.Ruled {
	event := sched.Ruled{State: index}
	stall.advance()
	for i, policy := range d.Plan.States[index].Admit {
		queue.Stalled = stall.lasted(i)
		var ruling state.Ruling
		err := contain(func() (err error) {
			ruling, err = policy.Admit(ctx, &queue)
			return err
		})
		if err != nil {
			return sched.Ruled{State: index, Err: fmt.Errorf("%s: %w", policy.Name, err)}
		}
		if ruling.Wait != "" {
			event.Ruling.Wait = ruling.Wait
		}
		event.Ruling.Start, event.Ruling.Next, event.Ruling.Eased = ruling.Start, ruling.Next, ruling.Eased
		event.Ruling.LeaveOut = append(event.Ruling.LeaveOut, ruling.LeaveOut...)
		if len(ruling.Start) == 0 {
			return event
		}
		queue.Candidates, queue.Waiting = ruling.Start, excluding(queue.Waiting, ruling.LeaveOut)
	}
	if event.Belated = time.Since(stall.began) > healthKeeps; event.Belated {
		stall.began, stall.idled = time.Now().Round(0), false
	}
	return event
}

// ask has the policies rule, and then spares the hosts that they hold back the rest of the pause once their wait has eased.
func (l *loop) ask(ctx context.Context, e sched.Admit) {
	if stop := l.easing[e.State]; stop != nil {
		stop()
	}
	queue, stall := l.queue(e), l.stall(e)
	watching, stop := context.WithCancel(ctx)
	l.easing[e.State] = stop
	idle := l.Idle != nil && !stall.idled && len(l.working) == 0 && time.Since(stall.began) > healthKeeps
	stall.idled = stall.idled || idle
	go func() {
		if idle {
			l.Idle(ctx, queue.Reporter)
		}
		ruled := l.admit(ctx, e.State, queue, stall)
		l.send(message{event: ruled})
		if ruled.Ruling.Eased == nil {
			return
		}
		for sleep(watching, easeInterval) == nil {
			if ruled.Ruling.Eased() {
				l.send(message{event: sched.Eased{State: e.State}})
				return
			}
		}
	}()
}

func excluding(hosts []*state.Host, exclusions []state.Exclusion) []*state.Host {
	if len(exclusions) == 0 {
		return hosts
	}
	excluded := map[string]bool{}
	for _, exclusion := range exclusions {
		excluded[exclusion.Host] = true
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return excluded[h.Name] })
}
