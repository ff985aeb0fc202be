package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) abortCommand() *cobra.Command {
	var kill bool
	cmd := &cobra.Command{
		Use:   "abort [RUN]",
		Short: "Close an unfinished run, and undo its cordons and taints where the node is healthy",
		Long: "Close an unfinished or failed run. The hosts that were in flight are cleaned up, orchd's own cordons, taints\n" +
			"and labels are undone where the node is healthy, and what is left is named. RUN is the newest by default.",
		Example: "  orchd abort",
		Args:    optionalRun,
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			return a.runner().Abort(ctx, runner.AbortRequest{Run: optional(args), Kill: kill}, a)
		}),
	}
	cmd.Flags().BoolVar(&kill, "kill", false, "kill the run's scripts that are still running, instead of waiting for them")
	return cmd
}
