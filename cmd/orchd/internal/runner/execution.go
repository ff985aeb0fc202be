package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/kube"
	"orchd/states"
)

const (
	// lookTimeout bounds a last look at the cluster that only informs the summary.
	lookTimeout = 5 * time.Second
	// tidyTimeout bounds putting things back at the end of a run.
	tidyTimeout = 2 * time.Minute
)

// An execution is one call's share of a run: its start, a resume or its abort.
type execution struct {
	*workspace
	stored storedRun
	locks  *locks
	// inputs and plan are nil in an abort that could not compile the plan.
	inputs   *store.Inputs
	plan     *plan.Plan
	run      *state.Run
	warnings []string
	// timeouts are those that this call's resume was given.
	timeouts []string

	// history is never behind the journal, unlike stored.history, which belongs to the display during drive.
	history *journal.History
	// heldBack says that a policy has kept hosts waiting since the driver was last started.
	heldBack bool
	cordoned []string
	// overtakenBy is the run that changed the cluster while this one waited for its window.
	overtakenBy string
}

// A driverCall is Start, Resume, Abort or Close.
type driverCall func(*engine.Driver, context.Context) (journal.Result, error)

// drive hands the driver to how, shows its progress and sets the outcome. The end of ctx interrupts it.
func (e *execution) drive(ctx context.Context, how driverCall) error {
	if !e.stored.Live() {
		e.stored.AnswerPause() // It was meant for a process that has died.
	}
	release, err := e.stored.Claim()
	if err != nil {
		return withKind(Refused, err)
	}
	defer release()
	// Only the claim keeps two processes from taking up a run that has no lock.
	if e.history = readRun(e.stored.Run).history; e.stored.damage == nil && !e.history.Finished.Equal(e.stored.history.Finished) {
		return withKind(Busy, fmt.Errorf("another orchd has just worked on run %s; `orchd show %[1]s` says how that ended", e.stored.ID))
	}
	e.outcome.Run = e.stored.ID
	began, since := e.history.Started.IsZero(), time.Now()
	progress := e.follow(e.stored.ID, e.plan, e.stored.history)
	observe := e.withNotifiers(progress.add)
	pause, stopWatching := e.watchForPause(ctx)
	result, err := e.driveAcrossWindows(ctx, how, &engine.Driver{
		Plan: e.plan, Run: e.run, Shell: e.catalog.Shell, Journal: e.stored.Journal(), Warnings: e.warnings,
		Interrupt: ctx.Done(), Mask: e.masker.Mask, Fence: e.locks.confirm, Pause: pause.requests, Timeouts: e.timeouts,
		Observe: func(r journal.Record) {
			e.heldBack = e.heldBack || r.Event == journal.StateWaiting
			pause.observe(r)
			observe(r)
		},
		Idle: e.clearMarks, Finish: e.finish, Discard: e.discardReceipts, Departure: e.departure,
	})
	stopWatching()
	progress.close()
	defer e.refreshTextfile(ctx)
	switch {
	case errors.Is(err, engine.ErrUndecided):
		return withKind(Failed, fmt.Errorf("%w; look at the host, then run it again with `orchd resume %[2]s --retry`, "+
			"or take it as done with `orchd resume %[2]s --skip`", err, e.stored.ID))
	case err != nil:
		return withKind(Failed, fmt.Errorf("%w; once that is mended, continue with `orchd resume %s`", err, e.stored.ID))
	case e.overtakenBy != "":
		return nil // The caller says what follows.
	}
	e.outcome.Result = result
	if lease := cmp.Or(e.locks.lease, e.locks.extraLease); lease != nil {
		lease.Ended(string(result), !slices.Contains([]journal.Result{journal.Paused, journal.Interrupted, journal.Failed}, result))
	}
	e.front.Summarize(Summary{
		Ending: view.Ending{
			Run: e.stored.ID, History: e.stored.history, Plan: e.plan, Cordoned: e.cordoned, Foretold: progress.foretold, Since: since,
		},
		ConfigFile: e.ConfigFile, Began: began, Mask: e.masker.Mask,
	})
	if e.locks.lease != nil && result == journal.OK && planHas(e.plan, state.Disrupts) {
		e.rediscoverIfChanged(ctx, e.run.Hosts)
	}
	return nil
}

func planHas(p *plan.Plan, traits state.Traits) bool {
	for _, task := range p.Tasks {
		if taskHas(task, traits) {
			return true
		}
	}
	return false
}

func taskHas(task *plan.Task, traits state.Traits) bool {
	for step := range task.KindSteps {
		if step.Traits().Has(traits) {
			return true
		}
	}
	return false
}

func (e *execution) finish(ctx context.Context, result journal.Result, reporter state.Reporter) {
	if e.locks.mode == compile.LockNone {
		return // It has cordoned nothing.
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	e.clearMarks(ctx, reporter)
	switch result {
	case journal.Aborted:
		e.releaseHolds(ctx, reporter)
	case journal.Failed, journal.Interrupted, journal.Paused:
		e.cordoned, _ = e.heldNodes(ctx)
	case journal.OK, journal.Partial:
		if planHas(e.plan, state.Prepares) {
			var nodes []kube.Node
			e.cordoned, nodes = e.heldNodes(ctx)
			e.warnOfNewcomers(nodes, reporter)
		}
	}
}

func (e *execution) discardReceipts(ctx context.Context) {
	if err := states.DiscardReceipts(ctx, e.site, e.run); err != nil {
		e.warn(fmt.Sprintf("receipts stay on some hosts until they reboot: %v", err))
	}
}

func (e *execution) releaseHolds(ctx context.Context, reporter state.Reporter) {
	if e.kube == nil {
		return
	}
	restored, left, err := states.ReleaseHolds(ctx, e.site, e.run)
	if err != nil {
		reporter.Warn("this run's cordons could not be read, and may still stand; `orchd run update` finishes such nodes: %v", err)
	}
	for _, name := range restored {
		e.Log.Info().Msgf("%s is healthy, and its cordon is as before the run. What the run changed on it stays, until `orchd rollback %s`", name, e.run.ID)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		reporter.Warn("%s stays cordoned: %s; take the change back with `orchd rollback %s`, mend it and run `orchd run update`, or `orchd quarantine %[1]s`",
			name, left[name], e.run.ID)
	}
}

// heldNodes asks the cluster which Nodes the run has cordoned, and the journal if the cluster does not answer. It also returns all Nodes.
func (e *execution) heldNodes(ctx context.Context) (names []string, nodes []kube.Node) {
	if e.kube == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	nodes, err := e.kube.Nodes(ctx)
	if err != nil {
		for _, task := range e.history.Tasks() {
			if task.Held {
				names = append(names, task.Host)
			}
		}
	}
	for _, node := range nodes {
		if node.HeldFor(e.stored.ID) {
			names = append(names, node.Name)
		}
	}
	return names, nodes
}
