package cli

import (
	"context"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that orchd can reach and do everything",
		Long: "Check the config, the pillar, the hooks, the state folder, the login and sudo on every host, the API servers, " +
			"the permissions and etcd. It goes on after a problem, takes no lock and changes no host. It exits 3 if a check failed.",
		Example: "  orchd doctor\n  orchd doctor --context staging -o json",
		Args:    cobra.NoArgs,
		RunE:    a.interruptible(func(ctx context.Context, _ []string) error { return a.doctor(ctx) }),
	}
}

func (a *app) doctor(ctx context.Context) error {
	diagnosis, err := a.runner().Doctor(ctx)
	if err != nil {
		return err
	}
	if a.output == textOutput {
		view.WriteDiagnosis(a.stdout, styleOf(a.stdout), diagnosis)
	} else if err := view.WriteJSON(a.stdout, diagnosis); err != nil {
		return asFailure(err)
	}
	if !diagnosis.OK {
		return exitRefused
	}
	return nil
}
