package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine"
)

func (a *app) resumeCommand() *cobra.Command {
	var retry, skip, atBoot bool
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run that was killed, interrupted or failed",
		Long: "Continue a run with the plan and the pillar that it began with. The hosts that were in flight\n" +
			"finish first, and the health checks are repeated before another starts. RUN is the newest by default.",
		Example: "  orchd resume\n  orchd resume 20270109-020000-k3xq --retry",
		Args:    cobra.MatchAll(noParameters, optionalRun),
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			request := runner.ResumeRequest{Run: optional(args), AtBoot: atBoot}
			switch {
			case retry:
				request.Choice = engine.Retry
			case skip:
				request.Choice = engine.Skip
			}
			return a.runner().Resume(ctx, request, a)
		}),
	}
	cmd.Flags().BoolVar(&retry, "retry", false, "run the steps whose outcome is unknown again")
	cmd.Flags().BoolVar(&skip, "skip", false, "take the steps whose outcome is unknown as done")
	cmd.Flags().BoolVar(&atBoot, "at-boot", false, "resume only a run that was killed within the last hour, and that nobody had asked to stop")
	cmd.MarkFlagsMutuallyExclusive("retry", "skip", "at-boot")
	return cmd
}

func noParameters(_ *cobra.Command, args []string) error {
	if strings.Contains(strings.Join(args, " "), "=") {
		return errors.New("a run's parameters are fixed when it starts; to change one, `orchd abort` and run again")
	}
	return nil
}
