package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

func (a *app) statusCommand() *cobra.Command {
	var request runner.StatusRequest
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which groups and nodes need an update, and why",
		Long: "Show which groups and nodes need an update, and why. `orchd run update` rolls exactly those.\n" +
			"It takes no lock, and exits 0 whether or not any does.",
		Example: "  orchd status\n  orchd status --packages --group workers -o json",
		Args:    cobra.NoArgs,
		RunE:    a.interruptible(func(ctx context.Context, _ []string) error { return a.status(ctx, request) }),
	}
	addSelectionFlags(cmd, &request.Selection)
	cmd.Flag("group").Usage = "show only the hosts of this `group`; may be repeated"
	cmd.Flag("limit").Usage = "show only the hosts that this `target` matches"
	cmd.Flags().BoolVar(&request.Packages, "packages", false, "also refresh the package indexes and count pending packages, as packages=true does")
	return cmd
}

func (a *app) status(ctx context.Context, request runner.StatusRequest) error {
	status, err := a.runner().Status(ctx, request)
	if err != nil {
		return err
	}
	if a.output == jsonOutput {
		return asFailure(view.WriteJSON(a.stdout, status))
	}
	return asFailure(view.WriteStatus(a.stdout, status))
}
