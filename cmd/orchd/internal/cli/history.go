package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
)

func (a *app) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "runs",
		Short:   "List the runs in the state folder, newest first",
		Example: "  orchd runs",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listRuns(cmd.Context()) },
	}
}

func (a *app) listRuns(ctx context.Context) error {
	rows, err := a.runner().Runs(ctx, -1)
	if err != nil {
		return err
	}
	if a.output == jsonOutput {
		return asFailure(view.WriteJSON(a.stdout, rows))
	}
	return asFailure(view.WriteRuns(a.stdout, rows))
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Show every step of a run, also while it is live",
		Long:    "Show every step of a run with its time, output and error. RUN is an ID, or its beginning or end; the newest by default.",
		Example: "  orchd show\n  orchd show k3xq -o json",
		Args:    optionalRun,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.showRun(cmd.Context(), optional(args)) },
	}
}

func (a *app) showRun(ctx context.Context, id string) error {
	detail, err := a.runner().Show(ctx, id)
	if detail == nil {
		return err
	}
	if a.output == textOutput {
		view.WriteRun(a.stdout, *detail)
	} else if err := view.WriteJSON(a.stdout, detail); err != nil {
		return asFailure(err)
	}
	return err
}
