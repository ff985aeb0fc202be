package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) maintenanceCommand() *cobra.Command {
	var request runner.Request
	var reason string
	cmd := &cobra.Command{
		Use:   "maintenance start|end HOST [name=value ...]",
		Short: "Take one node out of service for as long as you need, or put it back",
		Long: "Drain one node with every check of a roll, and leave it out of service; or validate it and put it back.\n" +
			"This is short for `run maintenance-start target=HOST` and `run maintenance-end target=HOST`, and takes their other parameters.",
		Example: `  orchd maintenance start worker2 --reason "new disks"
  orchd maintenance end worker2`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || args[0] != "start" && args[0] != "end":
				return errors.New("say start or end, and then name the host")
			case len(args) == 1 || strings.Contains(args[1], "="):
				return errors.New("name the host")
			case args[0] == "end" && reason != "":
				return errors.New("--reason is for start")
			}
			return nil
		},
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			request.Orchestration = builtinPrefix + "maintenance-" + args[0] + ".yaml"
			// Other hosts that are down then do not make the run partial.
			request.Limit = "L@" + args[1]
			request.Args = append([]string{"target=" + args[1]}, args[2:]...)
			if reason != "" {
				request.Args = append(request.Args, "reason="+reason)
			}
			return a.runner().Run(ctx, request, a)
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why the node is out of service, as `text` for whoever looks at the status")
	addYesFlag(cmd, &request)
	return cmd
}
