package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause",
		Short: "Let the hosts in flight finish, and start no other",
		Long: "Pause the cluster's live run, from any machine. The command returns once the run has promised to start no further host.\n" +
			"The run ends with exit 6 when those in flight are through, and `orchd resume` on its own machine continues it.",
		Example: "  orchd pause",
		Args:    cobra.NoArgs,
		RunE: a.interruptible(func(ctx context.Context, _ []string) error {
			run, err := a.runner().Pause(ctx)
			switch {
			case err != nil:
			case run == "":
				a.say("No run is live, so there is nothing to pause.")
			default:
				a.say("Run %s starts no further host. Those in flight finish.", run)
			}
			return err
		}),
	}
}
