// Package engine drives a run: it feeds the scheduler, keeps the journal and does the work
// that the scheduler asks for. It knows states only through package state.
package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A Driver carries out a plan. Its function fields may be nil.
type Driver struct {
	Plan  *plan.Plan
	Run   *state.Run
	Shell state.Shell
	// Journal is the path of the run's journal.
	Journal string
	// Warnings were raised before the run began, and belong in its record.
	Warnings []string
	// Updated names the hosts of which the cluster records that this run has finished them. That outweighs the journal.
	Updated map[string]bool
	// Departed says why each of some hosts is no longer part of the cluster. A resume leaves them out.
	Departed map[string]string
	// Interrupt is closed to stop the run at a safe point.
	Interrupt <-chan struct{}
	// Pause takes the reason for which no further host shall start.
	Pause <-chan string
	// Timeouts are the name=value arguments of a resume, for its record. Plan must already have them.
	Timeouts []string

	// Mask hides secrets in all that is recorded.
	Mask func(string) string
	// Observe sees each record once it is written. It must not block.
	Observe func(journal.Record)
	// Fence is asked before each disruptive change, and returns nil only if the run still has the cluster to itself.
	Fence func(context.Context, state.Reporter) error
	// Departure is asked when a step has failed, and says why its host is no longer part of the cluster, if that is so.
	Departure func(context.Context, *state.Host) string
	// Overtaken, unless it is nil, ends once another run has the lock. The run then fails at once with its cause:
	// the work under way is cancelled, and nothing is released, cleaned up or finished.
	Overtaken context.Context
	// Idle is called once policies have held all hosts back for ten minutes, with no work under way.
	Idle func(context.Context, state.Reporter)
	// Suspend is asked whenever no work is under way. Its error ends the call, and leaves the run to Resume or Abort.
	Suspend func() error
	// Finish is called when the work is over, before the result is recorded.
	Finish func(context.Context, journal.Result, state.Reporter)
	// Discard is called once the result is on disk, unless a resume may still need the receipt of some script.
	Discard func(context.Context)
}

// A Choice is the operator's answer to a step whose outcome is unknown.
type Choice = sched.Choice

// The choices.
const (
	Undecided = sched.Undecided
	Retry     = sched.Retry
	Skip      = sched.Skip
)

// ErrUndecided says that Resume needs a Choice.
var ErrUndecided = sched.ErrUndecided

// Start runs the plan from its beginning. An error means that the run could not be kept on record;
// it is then left as a crash would leave it.
func (d *Driver) Start(ctx context.Context, args []string) (journal.Result, error) {
	return d.drive(ctx, func(l *loop) error {
		if len(d.Plan.Refusals) > 0 {
			l.refusal = strings.Join(d.Plan.Refusals, "\n")
			l.notes = append(l.notes, journal.Record{Event: journal.RunStarted, Name: d.Plan.Name, Args: args})
			return nil
		}
		l.machine.Start(args)
		return nil
	})
}

// Resume continues the run in the journal.
func (d *Driver) Resume(ctx context.Context, choice Choice) (journal.Result, error) {
	return d.drive(ctx, func(l *loop) error { return l.machine.Resume(choice, d.Timeouts...) })
}

// Stop ends a suspended run as interrupted. Only its last states run, so it needs no lock.
func (d *Driver) Stop(ctx context.Context) (journal.Result, error) {
	return d.drive(ctx, func(l *loop) error {
		l.machine.Handle(sched.Interrupt{})
		return nil
	})
}

// Abort ends the run in the journal: hosts that were in flight are released and cleaned up.
// Their scripts should have ended first; see Lingering.
func (d *Driver) Abort(ctx context.Context) (journal.Result, error) {
	return d.drive(ctx, func(l *loop) error {
		l.machine.Abort()
		return nil
	})
}

func (d *Driver) drive(ctx context.Context, begin func(*loop) error) (journal.Result, error) {
	writer, records, err := journal.Open(d.Journal)
	if err != nil {
		return "", err
	}
	defer writer.Close()
	machine, err := sched.Restore(d.Plan, records)
	if err != nil {
		return "", fmt.Errorf("journal %s: %w", d.Journal, err)
	}
	machine.KnowUpdated(d.Updated)
	machine.KnowDeparted(d.Departed)
	d.Run.Restored = machine.Restored()
	maps.Copy(d.Run.Restored, d.Updated)
	l := newLoop(d, machine, writer)
	if err := begin(l); err != nil {
		return "", err
	}
	return l.run(ctx)
}

// NewRun returns what the steps of a plan may know about their run.
func NewRun(id string, started time.Time, hosts []*state.Host, p *plan.Plan) *state.Run {
	run := &state.Run{ID: id, Started: started, Orchestration: p.Name, Hosts: hosts, MaxDown: p.MaxDown, Uses: map[string][]*state.Host{}}
	tasks := map[*state.Host][]*plan.Task{}
	for s, task := range p.Tasks {
		if !s.Precheck {
			tasks[task.Host] = append(tasks[task.Host], task)
		}
		for _, policy := range s.Admit {
			run.Add(policy.Name, policy.Traits, task.Host)
		}
		for step := range task.KindSteps {
			run.Add(step.Kind.Name, step.Kind.TraitsOf(step.State), task.Host)
		}
	}
	run.Steps = func(host *state.Host) (states []state.State) {
		for _, task := range tasks[host] {
			for step := range task.KindSteps {
				if !slices.Contains(task.Recover, step) {
					states = append(states, step.State)
				}
			}
		}
		return states
	}
	return run
}
