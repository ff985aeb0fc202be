package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

func (a *app) statusCommand() *cobra.Command {
	var request runner.StatusRequest
	var check bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which nodes need an update, and what is wrong with the cluster",
		Long: "Show which groups and nodes need an update, and why: `orchd run update` rolls exactly those. Then show the versions,\n" +
			"certificates, etcd, the last backup, runs and drift, and each problem with its remedy. It takes no lock, and without --check exits 0.",
		Example: "  orchd status\n  orchd status --packages --group workers -o json",
		Args:    cobra.NoArgs,
		RunE:    a.interruptible(func(ctx context.Context, _ []string) error { return a.status(ctx, request, check) }),
	}
	addSelectionFlags(cmd, &request.Selection)
	cmd.Flag("group").Usage = "show only the hosts of this `group`; may be repeated"
	cmd.Flag("limit").Usage = "show only the hosts that this `target` matches"
	cmd.Flags().BoolVar(&request.Packages, "packages", false, "also refresh the package indexes and count pending packages, as packages=true does")
	cmd.Flags().BoolVar(&check, "check", false, "exit with 3 if there is a problem")
	return cmd
}

func (a *app) status(ctx context.Context, request runner.StatusRequest, check bool) error {
	status, err := a.runner().Status(ctx, request)
	if err != nil && a.output == jsonOutput && len(status.Problems) > 0 {
		return errors.Join(err, view.WriteJSON(a.stdout, status))
	} else if err != nil {
		return err
	}
	if a.output == jsonOutput {
		err = view.WriteJSON(a.stdout, status)
	} else {
		err = view.WriteStatus(a.stdout, status)
	}
	if err == nil && check && len(status.Problems) > 0 {
		return exitRefused
	}
	return asFailure(err)
}
