package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"orchd/engine"
	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/store"
)

func (a *app) resumeCommand() *cobra.Command {
	var retry, skip, atBoot bool
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run that was killed, interrupted or failed",
		Long: "Continue a run with the plan and the pillar that it began with. The hosts that were in flight\n" +
			"finish first, and the health checks are repeated before another starts. RUN is the newest by default.",
		Example: "  orchd resume\n  orchd resume 20270109-020000-k3xq --retry",
		Args:    cobra.MatchAll(noParameters, cobra.MaximumNArgs(1)),
		RunE: a.withEvents(func(ctx context.Context, args []string) error {
			switch {
			case atBoot:
				return a.reopen(ctx, args, "resume", func(e *execution) error { return e.resumeAtBoot(ctx) })
			case retry:
				return a.resume(ctx, args, engine.Retry)
			case skip:
				return a.resume(ctx, args, engine.Skip)
			}
			return a.resume(ctx, args, engine.Undecided)
		}),
	}
	cmd.Flags().BoolVar(&retry, "retry", false, "run the steps whose outcome is unknown again")
	cmd.Flags().BoolVar(&skip, "skip", false, "take the steps whose outcome is unknown as done")
	cmd.Flags().BoolVar(&atBoot, "at-boot", false, "resume only a run that was killed within the last hour, and that nobody had asked to stop")
	cmd.MarkFlagsMutuallyExclusive("retry", "skip", "at-boot")
	return cmd
}

func noParameters(_ *cobra.Command, args []string) error {
	if strings.Contains(strings.Join(args, " "), "=") {
		return errors.New("a run's parameters are fixed when it starts; to change one, `orchd abort` and run again")
	}
	return nil
}

func (a *app) resume(ctx context.Context, args []string, choice engine.Choice) error {
	return a.reopen(ctx, args, "resume", func(e *execution) error { return e.resume(ctx, choice) })
}

func (e *execution) resume(ctx context.Context, choice engine.Choice) error {
	if e.past.damage != nil || e.past.history.Aborting {
		return withCode(exitFailed, e.past.blockingError())
	}
	for newest := range e.clusterRuns {
		if newest.ID != e.past.ID {
			return e.past.supersededError(newest.ID)
		}
		break
	}
	inputs, err := e.recompile()
	if err != nil {
		return withCode(exitFailed, fmt.Errorf("run %s cannot be resumed: %v; close it with `orchd abort %[1]s`", e.past.ID, err)) //nolint:errorlint // its positions are in stored files
	}
	if e.lock, err = e.lockCluster(ctx, e.past.ID, e.plan.Name); err != nil {
		return err
	}
	defer e.lock.release()
	// A run from another machine may have done this one's work, and the plan would do it again.
	if last := e.lock.lastChange(); last != "" && last != e.past.ID && last != inputs.After {
		return e.past.supersededError(last)
	}
	if err := e.checkNoneQuarantined(ctx); err != nil {
		return err
	}
	e.warnOfEdits(inputs.Sources)
	return e.drive(ctx, func(d *engine.Driver, ctx context.Context) (journal.Result, error) {
		// A run that was killed before its pre-checks began must still meet its refusals.
		if len(e.past.history.States) == 0 {
			return d.Start(ctx, inputs.Args)
		}
		return d.Resume(ctx, choice)
	})
}

func (p pastRun) supersededError(newer string) error {
	return fmt.Errorf("run %s cannot be resumed, because run %s has started since; close it with `orchd abort %[1]s`", p.ID, newer)
}

// reopen finds a run that can still be resumed or aborted, and calls do with the state folder locked
// and the run's cluster connected. A run that has ended is no error.
func (a *app) reopen(ctx context.Context, args []string, verb string, do func(*execution) error) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	unlock, err := w.lockStore()
	if err != nil {
		return err
	}
	defer unlock()
	past, found, err := w.pickRun(ctx, args)
	switch {
	case err != nil:
		return err
	case !found:
		a.say("There is no run to %s.", verb)
		return nil
	case !past.open():
		a.runID = past.ID
		a.say("Run %s has ended (%s); there is nothing to %s.", past.ID, past.status(), verb)
		return nil
	}
	if w, err = w.reconnect(ctx, past.Run); err != nil {
		return err
	}
	defer w.close()
	return do(&execution{workspace: w, past: past})
}

// pickRun returns the run that args name, or else the one that is in the way, or else the newest.
// Where several clusters share the state folder, the runs of the one that the kubeconfig names come first.
func (w *workspace) pickRun(ctx context.Context, args []string) (past pastRun, found bool, err error) {
	if len(args) > 0 {
		run, err := w.store.Find(args[0])
		if err != nil {
			return past, false, err
		}
		return readRun(run), true, nil
	}
	if w.connect(ctx) == nil {
		defer w.close()
		if blocking, found := w.unfinishedRun(); found {
			return blocking, true, nil
		}
		for newest := range w.clusterRuns {
			return newest, true, nil
		}
	}
	runs, err := w.store.Runs()
	for _, run := range runs {
		if past := readRun(run); past.history.Result != journal.Refused {
			return past, true, nil
		}
	}
	return past, false, err
}

// reconnect reaches the run's cluster: by the flags that are given now, else by those that were given then.
func (w *workspace) reconnect(ctx context.Context, run store.Run) (*workspace, error) {
	then, unreadable := run.Cluster()
	w.kubeconfig, w.kubeContext = cmp.Or(w.kubeconfig, then.Kubeconfig), cmp.Or(w.kubeContext, then.Context)
	if w.config.File == "" {
		w.configPath = then.Config
	}
	again, err := w.openWorkspace()
	if err != nil {
		return nil, err
	}
	again.store = w.store
	if err := again.connect(ctx); err != nil {
		return nil, err
	}
	if unreadable == nil && again.cluster.ID != then.ID {
		again.close()
		return nil, fmt.Errorf("run %s belongs to another cluster; name that one with --config, --kubeconfig or --context", run.ID)
	}
	return again, nil
}

// recompile makes the run's plan again from its stored inputs, whatever has become of the files since.
func (e *execution) recompile() (*store.Inputs, error) {
	inputs, err := e.past.Inputs()
	if err != nil {
		return nil, err
	}
	if e.site != nil {
		e.site.SetHosts(inputs.Hosts)
		e.addAPIServers(inputs.Hosts)
	}
	r := &request{selection: selection{groups: inputs.Groups, limit: inputs.Limit}}
	if r.pillar, err = e.past.Pillar(); err != nil {
		return nil, err
	}
	e.masker = r.pillar.Masker()
	if r.orchestration, err = compile.Reload(inputs.Sources, e.catalog); err != nil {
		return nil, err
	}
	if r.params, err = r.orchestration.Bind(inputs.Args); err != nil {
		return nil, err
	}
	if err := r.parseGroups(); err != nil {
		return nil, err
	}
	p, err := r.compile(inputs.Hosts, false)
	if err != nil {
		return nil, err
	}
	if p.Hash != inputs.PlanHash {
		return nil, errors.New("its stored inputs no longer give the plan that it began with")
	}
	e.plan, e.run = p, engine.NewRun(e.past.ID, inputs.Started, inputs.Hosts, p)
	if e.site != nil {
		e.site.GuardKeys(e.run)
	}
	return inputs, nil
}

// say tells the operator something that is no event.
func (a *app) say(format string, args ...any) {
	if a.output == jsonOutput {
		a.log.Info().Msgf(format, args...)
		return
	}
	fmt.Fprintf(a.stdout, format+"\n", args...)
}
