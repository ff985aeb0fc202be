package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) rescueCommand() *cobra.Command {
	request := runner.Request{Orchestration: "rescue"}
	cmd := &cobra.Command{
		Use:   "rescue [name=value ...]",
		Short: "Find out over SSH why the cluster is down, and bring it back",
		Long: "Find out over SSH why the cluster is down, show the route back that loses least, ask, and take it.\n" +
			"This is short for `run rescue`. `orchd plan rescue` only looks. On a healthy cluster it changes nothing.",
		Example: `  orchd rescue
  orchd rescue --via 192.0.2.11
  orchd rescue fenced=cp2,cp3 --yes`,
		PreRunE: refuseEmptyHosts,
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			request.Args = args
			return a.runner().Run(ctx, request, a)
		}),
	}
	cmd.Flags().StringVar(&request.Via, "via", "", "learn the cluster's hosts from this `host`, which is a control plane")
	addYesFlag(cmd, &request)
	return cmd
}
