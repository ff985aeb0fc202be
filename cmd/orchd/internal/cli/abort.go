package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"orchd/engine"
	"orchd/engine/state"
)

func (a *app) abortCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "abort [RUN]",
		Short: "Close an unfinished run, and undo its cordons and taints where the node is healthy",
		Long: "Close an unfinished or failed run. The hosts that were in flight are cleaned up, orchd's own cordons, taints\n" +
			"and labels are undone where the node is healthy, and what is left is named. RUN is the newest by default.",
		Example: "  orchd abort",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withEvents(func(ctx context.Context, args []string) error {
			return a.reopen(ctx, args, "abort", func(e *execution) error { return e.abort(ctx) })
		}),
	}
}

func (e *execution) abort(ctx context.Context) (err error) {
	_, obstacle := e.recompile()
	if e.past.damage != nil {
		obstacle = e.past.damage
	}
	if e.lock, err = e.lockCluster(ctx, e.past.ID, "abort"); err != nil {
		return err
	}
	defer e.lock.release()
	if obstacle == nil {
		return e.drive(ctx, (*engine.Driver).Abort)
	}

	// Nothing is guessed past the damage: only what the Nodes themselves record is undone.
	if err := e.past.CutDamage(); err != nil {
		return withCode(exitFailed, err)
	}
	if e.run == nil {
		e.run = &state.Run{ID: e.past.ID}
	}
	e.warnings = []string{fmt.Sprintf("no clean-up step was run, since nobody can tell which hosts were in flight: %v", obstacle)}
	return e.drive(ctx, (*engine.Driver).Close)
}
