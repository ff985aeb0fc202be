package engine

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/internal/sched"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

const (
	previewConcurrency = 32
	previewTimeout     = 30 * time.Second
	// precheckGrace is how long the other pre-checks may go on after one has failed.
	precheckGrace = 5 * time.Second
)

// A Prospect is what a step would do.
type Prospect string

// The prospects.
const (
	WouldChange Prospect = "change"
	Satisfied   Prospect = "satisfied"
	// WouldRun is for steps that only a real run can judge: scripts' guards, and waits.
	WouldRun     Prospect = "run"
	Undetermined Prospect = "undetermined"
)

// An Outlook is a step's prospect, with the reason.
type Outlook struct {
	Prospect Prospect
	Note     string
}

// Precheck runs the pre-checks that only look, as Start would, and keeps no journal.
// Unlike Start, it gives the others a moment after one has failed, so that one refusal does not hide the next.
func (d *Driver) Precheck(ctx context.Context) (*journal.History, error) {
	return d.precheck(ctx, precheckGrace)
}

// PrecheckAll is Precheck that lets the others come to their end.
func (d *Driver) PrecheckAll(ctx context.Context) (*journal.History, error) {
	return d.precheck(ctx, math.MaxInt64)
}

func (d *Driver) precheck(ctx context.Context, patience time.Duration) (*journal.History, error) {
	history := &journal.History{}
	looking := lookingPrechecks(d.Plan)
	machine := sched.New(looking)
	machine.CheckAll()
	var l *loop
	var grace *time.Timer
	rehearsal := Driver{Plan: looking, Run: d.Run, Mask: d.Mask, Interrupt: d.Interrupt, Observe: func(r journal.Record) {
		history.Add(r)
		if grace == nil && machine.Refusing() {
			grace = time.AfterFunc(patience, func() { l.send(message{event: sched.Interrupt{}}) })
		}
		if d.Observe != nil {
			d.Observe(r)
		}
	}}
	l = newLoop(&rehearsal, machine, journal.NewWriter(nowhere{}, 0))
	l.machine.Start(nil)
	_, err := l.run(ctx)
	if grace != nil {
		grace.Stop()
	}
	return history, err
}

// lookingPrechecks returns p with no work left but each pre-check's steps up to its first script or change.
func lookingPrechecks(p *plan.Plan) *plan.Plan {
	reduced := &plan.Plan{Name: p.Name}
	for _, s := range p.States {
		copied := *s
		copied.Partitions, copied.Admit, copied.First = nil, nil, false
		reduced.States = append(reduced.States, &copied)
		for _, partition := range s.Partitions {
			if tasks := lookingTasks(partition); s.Precheck && len(tasks) > 0 {
				copied.Partitions = append(copied.Partitions, &plan.Partition{Batch: partition.Batch, Tasks: tasks})
			}
		}
	}
	return reduced
}

func lookingTasks(partition *plan.Partition) []*plan.Task {
	var tasks []*plan.Task
	for _, task := range partition.Tasks {
		end := slices.IndexFunc(task.Steps, func(step *plan.Step) bool {
			return !step.Traits().Has(state.Looks) || step.Guards != nil || step.Retry.Until != nil
		})
		if end < 0 {
			end = len(task.Steps)
		}
		if end > 0 {
			tasks = append(tasks, &plan.Task{Host: task.Host, Steps: task.Steps[:end], Timeout: task.Timeout})
		}
	}
	return tasks
}

// Preview checks the steps of every task beyond the pre-checks, and changes nothing.
func (d *Driver) Preview(ctx context.Context) map[*plan.Task][]Outlook {
	var (
		mu       sync.Mutex
		group    errgroup.Group
		outlooks = map[*plan.Task][]Outlook{}
	)
	group.SetLimit(previewConcurrency)
	for s, task := range d.Plan.Tasks {
		if s.Precheck {
			continue
		}
		group.Go(func() error {
			list := d.previewTask(ctx, task)
			mu.Lock()
			defer mu.Unlock()
			outlooks[task] = list
			return nil
		})
	}
	_ = group.Wait() // no task returns an error
	return outlooks
}

func (d *Driver) previewTask(ctx context.Context, task *plan.Task) []Outlook {
	outlooks := make([]Outlook, len(task.Steps))
	lastGuarded, lastUntriggered := -1, -1
	for i, step := range task.Steps {
		if step.Guards != nil {
			lastGuarded = max(lastGuarded, i+step.Covers)
		}
		if step.OnChanges != nil && !slices.ContainsFunc(step.OnChanges, func(back int) bool { return outlooks[i-back].Prospect != Satisfied }) {
			lastUntriggered = max(lastUntriggered, i+step.Covers)
		}
		switch {
		case i <= lastUntriggered:
			outlooks[i] = Outlook{Satisfied, "nothing that it waits on would change"}
		case i <= lastGuarded:
			outlooks[i] = Outlook{WouldRun, "if its guards allow"}
		case step.Kind == nil, step.Traits().Has(state.Looks | state.Prepares | state.Restores):
			// What these find depends on the steps before them.
			outlooks[i] = Outlook{Prospect: WouldRun}
		default:
			outlooks[i] = d.previewStep(ctx, task.Host, step)
		}
	}
	return outlooks
}

func (d *Driver) previewStep(ctx context.Context, host *state.Host, step *plan.Step) Outlook {
	call := &state.Call{Run: d.Run, Host: host, Reporter: newReporter(journal.Record{}, func(journal.Record) {})}
	var verdict state.Verdict
	err := within(ctx, previewTimeout, func(ctx context.Context) (err error) {
		verdict, err = step.State.Check(ctx, call)
		return err
	})
	switch {
	case err != nil:
		return Outlook{Undetermined, d.mask(err.Error())}
	case verdict.Satisfied:
		return Outlook{Satisfied, d.mask(verdict.Note)}
	}
	return Outlook{WouldChange, d.mask(verdict.Note)}
}

type nowhere struct{}

func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) Sync() error                 { return nil }
func (nowhere) Close() error                { return nil }
