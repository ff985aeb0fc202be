package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/modules/ssh"
	"orchd/states"
)

const (
	// lookTimeout bounds a last look at the cluster that only informs the summary.
	lookTimeout = 5 * time.Second
	// tidyTimeout bounds putting things back at the end of a run.
	tidyTimeout = 2 * time.Minute
)

// An execution is one process's share of a run: its start, a resume or its abort.
type execution struct {
	*workspace
	past pastRun
	lock clusterLock
	// plan is nil in an abort that could not compile it.
	plan     *plan.Plan
	run      *state.Run
	warnings []string

	cordoned []string
}

// drive hands the driver to how, shows its progress and returns the exit. The end of ctx interrupts it.
func (e *execution) drive(ctx context.Context, how func(*engine.Driver, context.Context) (journal.Result, error)) error {
	release, err := e.past.Claim()
	if err != nil {
		return withCode(exitRefused, err)
	}
	defer release()
	e.runID = e.past.ID
	var again string
	if e.past.history.Started.IsZero() {
		again = e.commandLine()
	}
	since := time.Now()
	progress := e.follow(e.past.ID, e.plan, e.past.history)
	result, err := how(&engine.Driver{
		Plan: e.plan, Run: e.run, Shell: e.catalog.Shell, Journal: e.past.Journal(), Warnings: e.warnings,
		Interrupt: ctx.Done(), Mask: e.masker.Mask, Observe: e.withAudience(progress.add), Fence: e.lock.confirm,
		Idle: e.sweep, Finish: e.finish, Discard: e.discardReceipts,
	}, context.WithoutCancel(ctx))
	progress.close()
	defer e.refreshTextfile(ctx)
	switch {
	case errors.Is(err, engine.ErrUndecided):
		return withCode(exitFailed, fmt.Errorf("%w; look at the host, then run it again with `orchd resume %[2]s --retry`, "+
			"or take it as done with `orchd resume %[2]s --skip`", err, e.past.ID))
	case err != nil:
		return withCode(exitFailed, fmt.Errorf("%w; once that is mended, continue with `orchd resume %s`", err, e.past.ID))
	}
	e.finishedEventSent = true
	summary := e.stdout
	if e.output == jsonOutput {
		summary = e.stderr
	}
	if e.output == textOutput || exitFor(result) != nil {
		view.WriteSummary(summary, styleOf(summary), view.Ending{
			Run: e.past.ID, History: e.past.history, Plan: e.plan, Cordoned: e.cordoned, Flags: e.configFlag(),
			Foretold: progress.foretold, Again: again, Since: since,
		})
	}
	return exitFor(result)
}

var needsNoQuotes = regexp.MustCompile(`^[\w./:=@%,+-]+$`)

// commandLine is this invocation, as a shell would take it.
func (a *app) commandLine() string {
	line := "orchd"
	for _, arg := range a.args {
		if arg = a.masker.Mask(arg); !needsNoQuotes.MatchString(arg) {
			arg = ssh.Quote(arg)
		}
		line += " " + arg
	}
	return line
}

// configFlag repeats --config, without which another command would look in another state folder.
func (a *app) configFlag() string {
	if a.configPath == "" {
		return ""
	}
	return " --config " + ssh.Quote(a.configPath)
}

func (e *execution) finish(ctx context.Context, result journal.Result, reporter state.Reporter) {
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	e.sweep(ctx, reporter)
	switch result {
	case journal.Aborted:
		e.releaseHolds(ctx, reporter)
	case journal.Failed, journal.Interrupted:
		e.cordoned = e.heldNodes(ctx)
	case journal.OK, journal.Partial:
		if len(e.run.Uses["kube.cordon"]) > 0 {
			e.cordoned = e.heldNodes(ctx)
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
		e.log.Info().Msgf("%s is healthy, and is back as it was", name)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		reporter.Warn("%s stays cordoned: %s; mend it and run `orchd run update`, or `orchd quarantine %[1]s`", name, left[name])
	}
}

// heldNodes asks the cluster which Nodes the run has cordoned, and the journal if the cluster does not answer.
func (e *execution) heldNodes(ctx context.Context) (names []string) {
	if e.kube == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	nodes, err := e.kube.Nodes(ctx)
	if err != nil {
		for _, task := range readRun(e.past.Run).history.Tasks() {
			if task.Held {
				names = append(names, task.Host)
			}
		}
	}
	for _, node := range nodes {
		if node.Hold != nil && node.Hold.Run == e.past.ID {
			names = append(names, node.Name)
		}
	}
	return names
}

// withEvents makes a command of do whose JSON output ends with run.finished, however early it stops.
func (a *app) withEvents(do func(context.Context, []string) error) func(*cobra.Command, []string) error {
	command := a.interruptible(do)
	return func(cmd *cobra.Command, args []string) error {
		err := command(cmd, args)
		defer a.dismissAudience(err)
		if a.output == jsonOutput && !a.finishedEventSent {
			record := journal.Record{Time: time.Now().UTC(), Event: journal.RunFinished, Result: codeOf(err).result()}
			if err != nil && !isSilent(err) {
				record.Error = a.masker.Mask(err.Error())
			}
			view.WriteEvent(a.stdout, view.Event{Run: a.runID, Record: record})
		}
		return err
	}
}
