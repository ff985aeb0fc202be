package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

type planOptions struct {
	runner.Request
	offline bool
	graph   string
}

func (a *app) planCommand() *cobra.Command {
	var options planOptions
	cmd := &cobra.Command{
		Use:   "plan FILE [name=value ...]",
		Short: "Show what a run would do and what would stop it, changing nothing",
		Example: `  orchd plan update
  orchd plan upgrade
  orchd plan update --graph dot | dot -Tsvg > update.svg
  orchd plan ./restart-ingress.yaml --offline`,
		Args: needsOrchestration,
		RunE: a.interruptible(func(ctx context.Context, args []string) error { return a.plan(ctx, args, options) }),
	}
	addRequestFlags(cmd, &options.Request)
	cmd.Flags().BoolVar(&options.offline, "offline", false, "compile for the hosts in the config, and contact nothing")
	cmd.Flags().StringVar(&options.graph, "graph", "", "print only the DAG, in this `format`: dot or mermaid")
	return cmd
}

func (a *app) plan(ctx context.Context, args []string, options planOptions) error {
	if options.graph != "" && options.graph != "dot" && options.graph != "mermaid" {
		return errors.New("--graph must be dot or mermaid")
	}
	options.Orchestration, options.Args = args[0], args[1:]
	propose := a.runner().Plan
	switch {
	case options.offline:
		propose = a.runner().PlanOffline
	case options.graph != "":
		propose = a.runner().PlanUnchecked
	default:
		if offers, err := a.runner().Offers(ctx, options.Request); err != nil {
			return err
		} else if offers != nil {
			return a.showOffers(args[0], offers)
		}
	}
	proposal, err := propose(ctx, options.Request)
	if err != nil {
		return err
	}
	outline := proposal.Outline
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
	return asFailure(err)
}

func (a *app) showOffers(orchestration string, offers *view.Offers) error {
	if a.output == jsonOutput {
		return asFailure(view.WriteJSON(a.stdout, offers))
	}
	view.WriteOffers(wrapped{a.stdout}, orchestration, offers)
	return nil
}
