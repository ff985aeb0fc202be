package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine"
	"orchd/engine/inventory"
	"orchd/engine/journal"
)

type planOptions struct {
	selection
	offline bool
	graph   string
}

func (a *app) planCommand() *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan FILE [name=value ...]",
		Short: "Show what a run would do and what would stop it, changing nothing",
		Example: `  orchd plan update
  orchd plan update --graph dot | dot -Tsvg > update.svg
  orchd plan ./restart-ingress.yaml --offline`,
		Args: needsOrchestration,
		RunE: a.interruptible(func(ctx context.Context, args []string) error { return a.plan(ctx, args, options) }),
	}
	options.addFlags(cmd)
	cmd.Flags().BoolVar(&options.offline, "offline", false, "compile for the hosts in the config, and contact nothing")
	cmd.Flags().StringVar(&options.graph, "graph", "", "print only the DAG, in this `format`: dot or mermaid")
	return cmd
}

func (a *app) plan(ctx context.Context, args []string, options planOptions) error {
	if options.graph != "" && options.graph != "dot" && options.graph != "mermaid" {
		return errors.New("--graph must be dot or mermaid")
	}
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	defer w.close()
	makeOutline := w.outlineLive
	if options.offline {
		makeOutline = w.outlineOffline
	}
	outline, err := makeOutline(ctx, args, options)
	if err != nil {
		return err
	}
	switch {
	case options.graph == "dot":
		view.WriteDot(a.stdout, outline)
	case options.graph == "mermaid":
		view.WriteMermaid(a.stdout, outline)
	case a.output == jsonOutput:
		err = view.WriteJSON(a.stdout, outline)
	default:
		view.WritePlan(wrapped{a.stdout}, outline)
	}
	if len(outline.Refusals) > 0 && options.graph == "" {
		return exitRefused
	}
	return withCode(exitFailed, err)
}

func (w *workspace) outlineOffline(ctx context.Context, args []string, options planOptions) (*view.Outline, error) {
	r, err := w.loadRequest(ctx, args, options.selection, true)
	if err != nil {
		return nil, err
	}
	hosts := discover.Offline(w.configuredHosts())
	inventory.Arrange(hosts, r.groups)
	p, err := r.compile(hosts, true)
	if err != nil {
		return nil, err
	}
	outline := view.NewOutline(p, nil, w.masker.Mask)
	w.addWarnings(outline, r.pillar.Warnings...)
	return outline, nil
}

func (w *workspace) outlineLive(ctx context.Context, args []string, options planOptions) (*view.Outline, error) {
	r, err := w.connectAndLoad(ctx, args, options.selection)
	if err != nil {
		return nil, err
	}
	hosts, err := w.discover(ctx, r)
	if err != nil {
		return nil, err
	}
	p, err := r.compile(hosts, false)
	if err != nil {
		return nil, err
	}
	if options.graph != "" {
		return view.NewOutline(p, nil, w.masker.Mask), nil
	}
	driver := engine.Driver{Plan: p, Run: engine.NewRun("", time.Now(), hosts, p), Mask: w.masker.Mask, Interrupt: ctx.Done()}
	checks, err := driver.Precheck(context.WithoutCancel(ctx))
	if err != nil {
		return nil, withCode(exitFailed, err)
	}
	driver.Plan = engine.WithoutSkipped(ctx, p, driver.Run)
	outline := view.NewOutline(driver.Plan, driver.Preview(ctx), w.masker.Mask)
	outline.Standings = w.masked(engine.Standings(ctx, p))
	addPrechecks(outline, checks)
	w.foresee(ctx, outline, driver.Plan, driver.Run)
	w.addWarnings(outline, r.pillar.Warnings...)
	if err := w.checkNoUnfinishedRun(); err != nil && !r.needs.Takeover {
		w.addWarnings(outline, err.Error())
	}
	return outline, ctx.Err()
}

func (w *workspace) addWarnings(outline *view.Outline, warnings ...string) {
	for _, warning := range warnings {
		w.warn(warning)
		outline.Warnings = append(outline.Warnings, w.masker.Mask(warning))
	}
}

func addPrechecks(outline *view.Outline, checks *journal.History) {
	results := map[string]string{}
	for _, s := range checks.States {
		switch {
		case s.Result == journal.Failed:
			results[s.Name] = "failed"
		case s.Result == journal.Stopped:
			results[s.Name] = "not checked"
		case len(s.Tasks) > 0:
			results[s.Name] = "passed"
		}
	}
	for i, s := range outline.States {
		if s.Precheck {
			outline.States[i].Result = cmp.Or(results[s.Name], "left to the run")
		}
	}
	for _, warning := range checks.Warnings {
		outline.Warnings = append(outline.Warnings, warning.Text)
	}
	for _, task := range checks.Tasks() {
		for _, step := range task.Failures() {
			text := fmt.Sprintf("%s: %s", task.State, step.Error)
			if task.Host != "" {
				text = fmt.Sprintf("%s on %s: %s", task.State, task.Host, step.Error)
			}
			if step.Optional {
				outline.Warnings = append(outline.Warnings, text)
			} else {
				outline.Refusals = append(outline.Refusals, text)
			}
		}
	}
}
