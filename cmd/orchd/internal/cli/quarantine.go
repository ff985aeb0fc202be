package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) quarantineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "quarantine HOST",
		Short: "Make orchd's cordon on a broken host the operator's, so that runs can pass it by",
		Long: "Make orchd's cordon on a broken host the operator's. Runs then leave the host out, and count it as down,\n" +
			"until it is uncordoned.",
		Example: "  orchd quarantine worker2",
		Args:    cobra.ExactArgs(1),
		RunE:    a.interruptible(func(ctx context.Context, args []string) error { return a.quarantine(ctx, args[0]) }),
	}
}

func (a *app) quarantine(ctx context.Context, host string) error {
	run, err := a.runner().Quarantine(ctx, host)
	if err != nil {
		return err
	}
	a.say("%s is quarantined: it stays cordoned, and runs leave it out until `kubectl uncordon %[1]s`.", host)
	if run != "" {
		a.say("Run %s cannot be resumed on it now. To go on with the other nodes, start a new run.", run)
	}
	return nil
}
