package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/document"
	"orchd/orch"
)

// An examination gathers the findings of `orchd doctor`.
type examination struct {
	*workspace
	checks []view.Check
}

// Doctor checks that orchd can reach and do everything. It goes on after a problem, takes no lock and changes no host.
func (r *Runner) Doctor(ctx context.Context) (view.Diagnosis, error) {
	return call(ctx, r, func(w *workspace) (view.Diagnosis, error) {
		e := &examination{workspace: w}
		e.pass("config", cmp.Or(w.config.File, "none; the kubeconfig and the SSH config are used"))
		j := e.checkPillar(ctx)
		e.judge("hooks", fmt.Sprintf("%d configured", len(w.config.Hooks)), w.checkBuiltins(w.config.Hooks, w.checkHooks))
		if len(w.config.Defaults) > 0 {
			e.judge("defaults", "they fit the built-in orchestrations", w.checkBuiltins(nil, func(o *compile.Orchestration) error {
				_, faults := w.defaultsFor(o)
				return append(faults, w.misnamedDefaults(o)...).Err()
			}))
		}
		e.judge("state folder", w.store.Dir, checkWritable(w.store.Dir))
		e.checkSite(ctx, j)
		return view.NewDiagnosis(e.checks, w.masker.Mask), ctx.Err()
	})
}

func (e *examination) pass(name, detail string) { e.add(name, view.CheckPassed, detail) }

func (e *examination) add(name string, result view.CheckResult, detail string) {
	e.checks = append(e.checks, view.Check{Name: name, Result: result, Detail: detail})
}

func (e *examination) judge(name, detail string, err error) {
	if err != nil {
		e.add(name, view.CheckFailed, err.Error())
	} else {
		e.pass(name, detail)
	}
}

// checkPillar returns a job that serves for discovery even if the pillar is of no use.
func (e *examination) checkPillar(ctx context.Context) *job {
	snapshot, err := e.loadPillar(ctx, e.config.PillarOptions())
	j := &job{pillar: snapshot}
	if err == nil {
		err = j.parsePillar(e.catalog)
	}
	if err != nil {
		e.add("pillar", view.CheckFailed, err.Error())
		return &job{}
	}
	e.pass("pillar", cmp.Or(strings.Join(snapshot.Sources, ", "), "empty"))
	for _, warning := range snapshot.Warnings {
		e.add("pillar", view.CheckWarned, warning)
	}
	return j
}

// checkBuiltins puts the hooks into every built-in orchestration, and passes it to check.
func (w *workspace) checkBuiltins(hooks map[string]*document.Node, check func(*compile.Orchestration) error) error {
	for _, b := range Builtins() {
		orchestration, err := compile.Load(BuiltinPrefix+b.Name+".yaml", orch.Files, hooks, w.catalog)
		if err != nil {
			return err
		}
		if err := check(orchestration); err != nil {
			return err
		}
	}
	return nil
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".doctor")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}
