package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"orchd/engine"
	"orchd/engine/state"
)

func (a *app) abortCommand() *cobra.Command {
	var kill bool
	cmd := &cobra.Command{
		Use:   "abort [RUN]",
		Short: "Close an unfinished run, and undo its cordons and taints where the node is healthy",
		Long: "Close an unfinished or failed run. The hosts that were in flight are cleaned up, orchd's own cordons, taints\n" +
			"and labels are undone where the node is healthy, and what is left is named. RUN is the newest by default.",
		Example: "  orchd abort",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withEvents(func(ctx context.Context, args []string) error {
			return a.reopen(ctx, args, "abort", func(e *execution) error { return e.abort(ctx, kill) })
		}),
	}
	cmd.Flags().BoolVar(&kill, "kill", false, "kill the run's scripts that are still running, instead of waiting for them")
	return cmd
}

func (e *execution) abort(ctx context.Context, kill bool) (err error) {
	_, obstacle := e.recompile()
	if e.past.damage != nil {
		obstacle = e.past.damage
	}
	if e.lock, err = e.lockCluster(ctx, e.past.ID, "abort"); err != nil {
		return err
	}
	defer e.lock.release()
	if obstacle == nil {
		if err := e.endScripts(ctx, kill); err != nil {
			return err
		}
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

// endScripts makes sure that no node is put back to work under a script that is still changing it.
func (e *execution) endScripts(ctx context.Context, kill bool) error {
	const patience = time.Minute
	driver := engine.Driver{Plan: e.plan, Run: e.run, Shell: e.catalog.Shell, Journal: e.past.Journal()}
	deadline := time.Now().Add(patience)
	for round := 0; ; round++ {
		scripts, err := driver.Lingering(ctx)
		if err != nil || len(scripts) == 0 {
			return withCode(exitFailed, err)
		}
		if kill {
			return e.killScripts(ctx, scripts)
		}
		if time.Now().After(deadline) {
			return withCode(exitBusy, fmt.Errorf("%s is still running; abort again once it has ended, or end it with `orchd abort %s --kill`", scripts[0].Name, e.past.ID))
		}
		if round == 0 {
			e.log.Info().Msg(e.masker.Mask(fmt.Sprintf("%s is still running; waiting up to a minute for it (--kill would end it)", scripts[0].Name)))
		}
		select {
		case <-time.After(time.Second / 2):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *execution) killScripts(ctx context.Context, scripts []engine.Script) error {
	for _, script := range scripts {
		if err := script.Kill(ctx); err != nil {
			return withCode(exitFailed, fmt.Errorf("kill %s: %w", script.Name, err))
		}
		e.warnings = append(e.warnings, script.Name+" was still running, and was killed")
	}
	return nil
}
