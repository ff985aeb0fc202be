package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/runner"
)

func (a *app) pillarCommand() *cobra.Command {
	var showSecrets bool
	get := &cobra.Command{
		Use:     "get [KEY.PATH]",
		Short:   "Print the merged pillar, or one value of it",
		Example: "  orchd pillar get\n  orchd pillar get spec.packages.chrony",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.interruptible(func(ctx context.Context, args []string) error {
			return a.printPillar(ctx, optional(args), showSecrets)
		}),
	}
	get.Flags().BoolVar(&showSecrets, "show-secrets", false, "do not mask secrets")
	cmd := &cobra.Command{
		Use:   "pillar",
		Short: "Look at the pillar",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(get)
	return cmd
}

func (a *app) printPillar(ctx context.Context, keyPath string, showSecrets bool) error {
	value, err := a.runner().Pillar(ctx, runner.PillarRequest{KeyPath: keyPath, ShowSecrets: showSecrets})
	if err != nil {
		return err
	}
	text := value.Text
	switch {
	case value.IsScalar():
	case a.output == jsonOutput:
		text = string(value.JSON())
	default:
		text = strings.TrimSuffix(string(value.YAML()), "\n")
	}
	_, err = fmt.Fprintln(a.stdout, text)
	return asFailure(err)
}
