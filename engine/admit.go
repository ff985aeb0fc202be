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

func (l *loop) queue(e sched.Admit) state.Queue {
	queue := state.Queue{
		Run: l.Run, Waiting: e.Waiting, Candidates: e.Waiting, InFlight: e.InFlight, Free: e.Free,
		Reporter: l.reporter(journal.Record{State: l.Plan.States[e.State].Name}),
	}
	if len(e.InFlight) == 0 {
		if l.idleSince[e.State].IsZero() {
			l.idleSince[e.State] = time.Now()
		}
		queue.Stalled = time.Since(l.idleSince[e.State])
	}
	return queue
}

// admit asks the policies in turn, each choosing among the hosts that the one before let start.
func (d *Driver) admit(ctx context.Context, index int, queue state.Queue) sched.Event {
	event := sched.Ruled{State: index}
	for _, policy := range d.Plan.States[index].Admit {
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
		event.Ruling.Start = ruling.Start
		event.Ruling.LeaveOut = append(event.Ruling.LeaveOut, ruling.LeaveOut...)
		if len(ruling.Start) == 0 {
			break
		}
		queue.Candidates, queue.Waiting = ruling.Start, excluding(queue.Waiting, ruling.LeaveOut)
	}
	return event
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
