package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Serve an API and a live page, with a queue, approvals and schedules",
		Long: "Serve an API and a live page, as the config's `serve` says. With no users configured it prints a login link for you.\n" +
			"SIGTERM lets the hosts in flight finish, and the run goes on when the server starts again.",
		Example: "  orchd serve",
		Args:    cobra.NoArgs,
		RunE: a.interruptible(func(ctx context.Context, _ []string) error {
			unattended := *a.runner()
			unattended.AskSecret = nil
			s, err := server.Open(ctx, unattended)
			if err != nil {
				return err
			}
			a.say("Serving on %s", s.URL())
			if link := s.OwnerLink(); link != "" {
				a.say("No users are configured. Log in as the owner: %s", link)
			}
			return asFailure(s.Serve(ctx))
		}),
	}
}
