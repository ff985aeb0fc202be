package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/view"
)

func (a *app) adoptCommand() *cobra.Command {
	var only runner.Selection
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Record the nodes as already matching the current spec",
		Long: "Record the current revision of the spec on the nodes, on your word that they have it. No host is changed.\n" +
			"The other reasons for an update stay.",
		Example: "  orchd adopt\n  orchd adopt --group ingress",
		Args:    cobra.NoArgs,
		RunE: a.interruptible(func(ctx context.Context, _ []string) error {
			return a.adopt(ctx, only)
		}),
	}
	addSelectionFlags(cmd, &only)
	return cmd
}

func (a *app) adopt(ctx context.Context, only runner.Selection) error {
	adopted, err := a.runner().Adopt(ctx, only)
	if err != nil {
		return err
	}
	if a.output == jsonOutput {
		return asFailure(view.WriteJSON(a.stdout, adopted))
	}
	return asFailure(view.WriteAdoption(a.stdout, adopted))
}
