package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
)

func (a *app) pruneCommand() *cobra.Command {
	var (
		keep   int
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Delete old runs from the state folder",
		Long:    "Delete old runs from the state folder, with their journals and their copies of the pillar. Runs that can still be resumed or aborted stay.",
		Example: "  orchd prune --keep 20",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.prune(cmd.Context(), keep, dryRun) },
	}
	cmd.Flags().IntVar(&keep, "keep", 100, "the `number` of each cluster's newest runs that stay")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say how many would go")
	return cmd
}

func (a *app) prune(ctx context.Context, keep int, dryRun bool) error {
	if keep < 1 {
		return errors.New("--keep must be 1 or more")
	}
	pruned, err := a.runner().Prune(ctx, keep, dryRun)
	switch {
	case err != nil:
		return err
	case a.output == jsonOutput:
		return asFailure(view.WriteJSON(a.stdout, pruned))
	case dryRun:
		a.say("Runs that would be deleted: %d.", len(pruned.Removed))
	default:
		a.say("Runs deleted: %d.", len(pruned.Removed))
	}
	if len(pruned.Open) > 0 {
		a.say("These stay until `orchd abort RUN` closes them: %s", strings.Join(pruned.Open, ", "))
	}
	return nil
}
