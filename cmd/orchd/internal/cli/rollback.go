package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) rollbackCommand() *cobra.Command {
	request := runner.Request{Orchestration: "rollback"}
	cmd := &cobra.Command{
		Use:   "rollback [RUN] [name=value ...]",
		Short: "Give the nodes that a run changed their old files and packages back",
		Long: "Give the nodes that a run changed their old files and packages back, the broken ones first, and close that run.\n" +
			"This is short for `run rollback run=RUN`, and takes its other parameters. `orchd plan rollback` shows what it would do.",
		Example: `  orchd rollback
  orchd rollback k3up batch=2
  orchd rollback leave=/etc/motd`,
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			if request.Args = args; len(args) > 0 && !strings.Contains(args[0], "=") {
				request.Args = append([]string{"run=" + args[0]}, args[1:]...)
			}
			return a.runner().Run(ctx, request, a)
		}),
	}
	addSelectionFlags(cmd, &request.Selection)
	addYesFlag(cmd, &request)
	return cmd
}
