package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
	"orchd/engine/store"
)

type runOptions struct {
	selection
	yes bool
}

func (o *runOptions) addYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask")
}

func (a *app) runCommand() *cobra.Command {
	var options runOptions
	cmd := &cobra.Command{
		Use:   "run FILE [name=value ...]",
		Short: "Run an orchestration",
		Long: "Run an orchestration. FILE is a path, or the name of a built-in one.\n" +
			"On a terminal it shows the plan and asks first.",
		Example: `  orchd run update
  orchd run update packages=true batch=3 --group workers
  orchd run ./restart-ingress.yaml --limit 'edge*' -o json`,
		Args: needsOrchestration,
		RunE: a.withEvents(func(ctx context.Context, args []string) error { return a.run(ctx, args, options) }),
	}
	options.addFlags(cmd)
	options.addYesFlag(cmd)
	return cmd
}

// runNow goes one way: lock, discover, compile, and then the pre-checks and the work.
func (a *app) runNow(ctx context.Context, args []string, options runOptions) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	defer w.close()
	r, err := w.connectAndLoad(ctx, args, options.selection)
	if err != nil {
		return err
	}
	a.audience.orchestration = r.orchestration.Name()
	unlock, err := w.lockStore()
	if err != nil {
		return err
	}
	defer unlock()
	if !r.needs.Takeover {
		if err := w.checkNoUnfinishedRun(); err != nil {
			return err
		}
	}
	started := time.Now()
	id, err := w.store.NewID(started)
	if err != nil {
		return withCode(exitRefused, err)
	}
	lock, err := w.lockCluster(ctx, id, r.orchestration.Name())
	if err != nil {
		return w.explainOutage(r, err)
	}
	defer lock.release()

	hosts, err := w.discover(ctx, r)
	if err != nil {
		return err
	}
	p, err := r.compile(hosts, false)
	if err != nil {
		return err
	}
	if err := w.confirm(ctx, p, hosts, options.yes); err != nil {
		return err
	}
	if until := engine.PostponedUntil(p); !until.IsZero() {
		return postponement{until}
	}
	run, err := w.store.Create(id, &store.Inputs{
		Started: started, Sources: r.orchestration.Sources(), Args: r.args, Hosts: hosts, Groups: r.selection.groups, Limit: r.limit,
		Emergency: r.needs.Takeover, After: lock.lastChange(), PlanHash: p.Hash, Cluster: w.cluster,
	}, r.pillar)
	if err != nil {
		return withCode(exitRefused, err)
	}
	e := execution{
		workspace: w, past: pastRun{Run: run, history: &journal.History{}}, lock: lock,
		plan: p, run: engine.NewRun(id, started, hosts, p), warnings: r.pillar.Warnings,
	}
	return e.drive(ctx, func(d *engine.Driver, ctx context.Context) (journal.Result, error) { return d.Start(ctx, r.args) })
}

// connectAndLoad reports a bad file before a bad kubeconfig, since the first needs no cluster to mend.
func (w *workspace) connectAndLoad(ctx context.Context, args []string, only selection) (*request, error) {
	connectErr := w.connect(ctx)
	r, err := w.loadRequest(ctx, args, only, false)
	return r, cmp.Or(err, connectErr)
}

// confirm shows the plan and asks, where somebody can answer. A plan with a question of its own insists.
func (w *workspace) confirm(ctx context.Context, p *plan.Plan, hosts []*state.Host, yes bool) error {
	outline := view.NewOutline(p, nil, w.masker.Mask)
	switch {
	case yes, len(p.Refusals) > 0, outline.Idle():
		return nil
	case !w.interactive() && p.Confirm == "":
		return nil
	case !w.interactive():
		return fmt.Errorf("%s needs an answer, or --yes: %s", p.Name, p.Confirm)
	}
	run := engine.NewRun("", time.Now(), hosts, p)
	expected := engine.WithoutSkipped(ctx, p, run)
	outline = view.NewOutline(expected, nil, w.masker.Mask)
	outline.Standings = w.masked(engine.Standings(ctx, p))
	w.foresee(ctx, outline, expected, run)
	view.WritePlan(wrapped{w.stderr}, outline)
	if !w.ask(ctx, w.masker.Mask(cmp.Or(p.Confirm, "Go ahead?"))) {
		return cmp.Or(ctx.Err(), errors.New("not confirmed; nothing was changed"))
	}
	return nil
}
