package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) removeCommand() *cobra.Command {
	var request runner.Request
	var replacement string
	var force bool
	cmd := &cobra.Command{
		Use:   "remove HOST [name=value ...]",
		Short: "Take a host out of the cluster for good",
		Long: "Take a host out of the cluster for good. This is short for `run removal target=HOST`,\n" +
			"or with --force for `run force-removal target=HOST`, and takes their other parameters.",
		Example: `  orchd remove cp2 --replacement spare1
  orchd remove worker3 --replacement none poweroff=false
  orchd remove cp1 --force --yes`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 || strings.Contains(args[0], "="):
				return errors.New("name the host to remove")
			case cmd.Flags().Changed("replacement") && replacement == "":
				return errors.New("--replacement is empty; name a spare, or none")
			}
			return nil
		},
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			request.Orchestration, request.Args = "removal", []string{"target=" + args[0]}
			if force {
				request.Orchestration = "force-removal"
			}
			if replacement != "" {
				request.Args = append(request.Args, "replacement="+replacement)
			}
			request.Args = append(request.Args, args[1:]...)
			return a.runner().Run(ctx, request, a)
		}),
	}
	cmd.Flags().StringVar(&replacement, "replacement", "", "the spare `host` that takes its place, or none")
	cmd.Flags().BoolVar(&force, "force", false, "do without the host's help, a drain and the health checks")
	addYesFlag(cmd, &request)
	return cmd
}
