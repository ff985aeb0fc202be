package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func addSelectionFlags(cmd *cobra.Command, s *runner.Selection) {
	cmd.Flags().StringSliceVar(&s.Groups, "group", nil, "change only the hosts of this `group`; may be repeated")
	cmd.Flags().StringVar(&s.Limit, "limit", "", "change only the hosts that this `target` matches")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("group") && (len(s.Groups) == 0 || slices.Contains(s.Groups, "")) {
			return errors.New("--group is empty")
		}
		return refuseEmptyHosts(cmd, args)
	}
}

// refuseEmptyHosts keeps `--limit "$HOST"`, with nothing in HOST, from meaning every host.
func refuseEmptyHosts(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"limit", "via"} {
		if cmd.Flags().Changed(name) && strings.TrimSpace(cmd.Flag(name).Value.String()) == "" {
			return errors.New("--" + name + " is empty")
		}
	}
	return nil
}

func addRequestFlags(cmd *cobra.Command, request *runner.Request) {
	addSelectionFlags(cmd, &request.Selection)
	cmd.Flags().StringVar(&request.Via, "via", "", "with lock: local, learn the control planes from this `host`, which is one of them")
}

func addYesFlag(cmd *cobra.Command, request *runner.Request) {
	cmd.Flags().BoolVarP(&request.Yes, "yes", "y", false, "do not ask")
}

func needsOrchestration(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name an orchestration: a file, or a built-in one such as update")
	}
	return nil
}

// optionalRun refuses an empty RUN, which would mean the newest.
func optionalRun(cmd *cobra.Command, args []string) error {
	if slices.Contains(args, "") {
		return errors.New("the run's ID is empty")
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

// optional returns the only argument, or "".
func optional(args []string) string { return strings.Join(args, "") }
