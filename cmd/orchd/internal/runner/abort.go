package runner

import (
	"context"
	"fmt"
	"time"

	"orchd/engine"
	"orchd/engine/state"
)

// An AbortRequest asks to close a run.
type AbortRequest struct {
	// Run is as in a ResumeRequest.
	Run string
	// Kill ends the run's scripts that are still running, instead of waiting for them.
	Kill bool
}

// Abort closes an unfinished or failed run, and undoes its cordons and taints where the node is healthy.
func (r *Runner) Abort(ctx context.Context, request AbortRequest, front Frontend) (Outcome, error) {
	return r.work(ctx, front, func(w *workspace) error {
		return w.reopen(ctx, reopening{run: request.Run, verb: "abort"}, func(e *execution) error { return e.abort(ctx, request.Kill) })
	})
}

func (e *execution) abort(ctx context.Context, kill bool) error {
	obstacle := e.recompile()
	if e.stored.damage != nil {
		obstacle = e.stored.damage
	}
	var hosts []*state.Host
	emergency := false
	if inputs, err := e.stored.Inputs(); err == nil {
		hosts, emergency = inputs.Hosts, inputs.Emergency
	}
	if err := e.locks.takeClusterOrClaims(ctx, e.stored.ID, "abort", hosts, emergency); err != nil {
		return err
	}
	if obstacle == nil {
		if err := e.endScripts(ctx, kill); err != nil {
			return err
		}
		return e.drive(ctx, (*engine.Driver).Abort)
	}

	// Nothing is guessed past the damage: only what the Nodes themselves record is undone.
	if err := e.stored.CutDamage(); err != nil {
		return withKind(Failed, err)
	}
	if e.run == nil {
		e.run = &state.Run{ID: e.stored.ID}
	}
	e.warnings = []string{fmt.Sprintf("no clean-up step was run, since nobody can tell which hosts were in flight: %v", obstacle)}
	return e.drive(ctx, (*engine.Driver).Close)
}

// endScripts makes sure that no node is put back to work under a script that is still changing it.
func (e *execution) endScripts(ctx context.Context, kill bool) error {
	const patience = time.Minute
	driver := engine.Driver{Plan: e.plan, Run: e.run, Shell: e.catalog.Shell, Journal: e.stored.Journal()}
	deadline := time.Now().Add(patience)
	for round := 0; ; round++ {
		scripts, err := driver.Lingering(ctx)
		if err != nil || len(scripts) == 0 {
			return withKind(Failed, err)
		}
		if kill {
			return e.killScripts(ctx, scripts)
		}
		if time.Now().After(deadline) {
			return withKind(Busy, fmt.Errorf("%s is still running; abort again once it has ended, or end it with `orchd abort %s --kill`", scripts[0].Name, e.stored.ID))
		}
		if round == 0 {
			e.inform(fmt.Sprintf("%s is still running; waiting up to a minute for it (--kill would end it)", scripts[0].Name))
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
			return withKind(Failed, fmt.Errorf("kill %s: %w", script.Name, err))
		}
		e.warnings = append(e.warnings, script.Name+" was still running, and was killed")
	}
	return nil
}
