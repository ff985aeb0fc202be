package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) runCommand() *cobra.Command {
	var request runner.Request
	cmd := &cobra.Command{
		Use:   "run FILE [name=value ...]",
		Short: "Run an orchestration",
		Long: "Run an orchestration. FILE is a path, or the name of a built-in one.\n" +
			"On a terminal it shows the plan and asks first.",
		Example: `  orchd run update
  orchd run update packages=true batch=3 --group workers
  orchd run ./restart-ingress.yaml --limit 'edge*' -o json`,
		Args: needsOrchestration,
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			request.Orchestration, request.Args = args[0], args[1:]
			return a.runner().Run(ctx, request, a)
		}),
	}
	addRequestFlags(cmd, &request)
	addYesFlag(cmd, &request)
	return cmd
}
