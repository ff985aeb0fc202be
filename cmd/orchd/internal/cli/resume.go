package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine"
)

func (a *app) resumeCommand() *cobra.Command {
	var retry, skip, atBoot bool
	cmd := &cobra.Command{
		Use:   "resume [RUN] [name=value ...]",
		Short: "Continue a run that was killed, interrupted, paused or failed",
		Long: "Continue a run with the plan and the pillar that it began with. The hosts that were in flight\n" +
			"finish first, and the health checks are repeated before another starts. RUN is the newest by default.\n" +
			"Parameters that are durations may be given new values.",
		Example: "  orchd resume\n  orchd resume drain_timeout=30m\n  orchd resume 20270109-020000-k3xq --retry",
		Args: func(cmd *cobra.Command, args []string) error {
			run, _ := splitAssignments(args)
			return optionalRun(cmd, run)
		},
		RunE: a.withEvents(func(ctx context.Context, args []string) (runner.Outcome, error) {
			run, timeouts := splitAssignments(args)
			request := runner.ResumeRequest{Run: optional(run), Timeouts: timeouts, AtBoot: atBoot}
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

func splitAssignments(args []string) (words, assignments []string) {
	for _, arg := range args {
		if strings.Contains(arg, "=") {
			assignments = append(assignments, arg)
		} else {
			words = append(words, arg)
		}
	}
	return words, assignments
}
