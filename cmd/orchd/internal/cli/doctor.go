package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/orch"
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

// An examination gathers the findings of `orchd doctor`.
type examination struct {
	*workspace
	checks []view.Check
}

func (a *app) doctor(ctx context.Context) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	defer w.close()
	e := &examination{workspace: w}
	e.pass("config", cmp.Or(w.config.File, "none; the kubeconfig and the SSH config are used"))
	r := e.checkPillar(ctx)
	e.judge("hooks", fmt.Sprintf("%d configured", len(w.config.Hooks)), w.checkBuiltins())
	e.judge("state folder", w.store.Dir, checkWritable(w.store.Dir))
	e.checkSite(ctx, r)
	if err := ctx.Err(); err != nil {
		return err
	}
	diagnosis := view.NewDiagnosis(e.checks, w.masker.Mask)
	if a.output == textOutput {
		view.WriteDiagnosis(a.stdout, styleOf(a.stdout), diagnosis)
	} else if err := view.WriteJSON(a.stdout, diagnosis); err != nil {
		return withCode(exitFailed, err)
	}
	if !diagnosis.OK {
		return exitRefused
	}
	return nil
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

// checkPillar returns a request that serves for discovery even if the pillar is of no use.
func (e *examination) checkPillar(ctx context.Context) *request {
	snapshot, err := e.loadPillar(ctx, e.config.PillarOptions())
	r := &request{pillar: snapshot}
	if err == nil {
		err = r.parsePillar(e.catalog)
	}
	if err != nil {
		e.add("pillar", view.CheckFailed, err.Error())
		return &request{}
	}
	e.pass("pillar", cmp.Or(strings.Join(snapshot.Sources, ", "), "empty"))
	for _, warning := range snapshot.Warnings {
		e.add("pillar", view.CheckWarned, warning)
	}
	return r
}

// checkBuiltins puts the hooks into every built-in orchestration.
func (w *workspace) checkBuiltins() error {
	for _, b := range builtins() {
		orchestration, err := compile.Load(builtinPrefix+b.name+".yaml", orch.Files, w.config.Hooks, w.catalog)
		if err != nil {
			return err
		}
		if err := w.checkHooks(orchestration); err != nil {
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
