package host

import (
	"context"
	_ "embed" // For the shell text.
	"maps"
	"strconv"
	"strings"
	"time"

	"orchd/modules/ssh"
)

var (
	//go:embed sh/undo.sh
	undoScript string
	//go:embed sh/undo_keep.sh
	undoKeepScript string
	//go:embed sh/undo_keep_packages.sh
	undoKeepPackagesScript string
	//go:embed sh/undo_managers.sh
	undoManagersScript string
	//go:embed sh/undo_read.sh
	undoReadScript string
	//go:embed sh/undo_file.sh
	undoFileScript string
)

// A host keeps what undoes so many runs, for so long. It prunes when a run first changes it.
const (
	undoRuns = 5
	// UndoAge is how long a host keeps what undoes a run.
	UndoAge = 30 * 24 * time.Hour
)

// A Keeper has a host keep what undoes a run's changes. Each method wraps the Runner of one kind of change,
// and does its work in the same round trip. The zero value keeps nothing.
type Keeper struct {
	Run    string
	Change Change
	Warn   func(string)
}

// File wraps the Runner of File.Write.
func (k Keeper) File(r Runner) Runner {
	return k.around(r, undoScript+undoKeepScript, "file", nil)
}

// Removal wraps the Runner of Remove. A folder is not kept, and a full disk is only worth a warning.
func (k Keeper) Removal(r Runner) Runner {
	return k.around(r, undoScript+undoKeepScript, "file", map[string]string{"ORCHD_UNDO_OPTIONAL": "yes"})
}

// Unit wraps the Runner of ChangeUnit.
func (k Keeper) Unit(r Runner) Runner {
	return k.around(r, undoScript+undoKeepScript+"undo_after_unit() { :; }\n", "unit", nil)
}

// Packages wraps the Runner of Install, Uninstall or Upgrade: verb is install, remove or upgrade.
// attempt is one word, and differs for each call of the package manager.
func (k Keeper) Packages(r Runner, attempt, verb string, names ...string) Runner {
	env := map[string]string{"ORCHD_UNDO_SLOT": attempt, "ORCHD_UNDO_VERB": verb, "ORCHD_UNDO_NAMES": strings.Join(names, " ")}
	return k.around(r, undoLibrary()+undoKeepScript+undoKeepPackagesScript, "packages", env)
}

// FetchOld gets, ahead of a change, the installed versions of those packages, which Packages would have to fetch in it.
// What it cannot get is left to that.
func (k Keeper) FetchOld(ctx context.Context, r Runner, packages []Package) error {
	if k.Run == "" {
		return nil
	}
	env := Transaction{Staged: true}.env(lookLockWait)
	env["ORCHD_RUN"], env["ORCHD_UNDO_NAMES"] = k.Run, packageNames(packages)
	_, err := r.Run(ctx, ssh.Command{Script: undoLibrary() + undoKeepPackagesScript + "umask 077\nundo_fetch_early\n", Env: env})
	return err
}

func undoLibrary() string { return systemScript + packageLibrary + undoScript + undoManagersScript }

func (k Keeper) around(r Runner, library, subject string, env map[string]string) Runner {
	if k.Run == "" {
		return r
	}
	return runnerFunc(func(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
		cmd.Script = library + "undo_keep undo_before_" + subject + " || exit\n(\n" + cmd.Script + "\n)\n" +
			"undo_status=$?\n(umask 077 && undo_after_" + subject + ") 2>/dev/null </dev/null\nexit $undo_status\n"
		all := map[string]string{
			"ORCHD_RUN": k.Run, "ORCHD_UNDO_ABOUT": encodeWord(k.Change),
			"ORCHD_UNDO_MOST": strconv.Itoa(undoRuns), "ORCHD_UNDO_OLDEST": time.Now().UTC().Add(-UndoAge).Format("20060102"),
		}
		maps.Copy(all, cmd.Env)
		maps.Copy(all, env)
		cmd.Env = all
		result, err := r.Run(ctx, cmd)
		result.Stderr = k.takeWarnings(result.Stderr)
		return result, err
	})
}

func (k Keeper) takeWarnings(stderr string) string {
	var rest strings.Builder
	for line := range strings.Lines(stderr) {
		if warning, ok := strings.CutPrefix(line, "orchd-undo: "); ok {
			k.Warn(strings.TrimSpace(warning))
		} else {
			rest.WriteString(line)
		}
	}
	return rest.String()
}

type runnerFunc func(context.Context, ssh.Command) (ssh.Result, error)

func (f runnerFunc) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) { return f(ctx, cmd) }

// roomy lets a script print whole files.
func roomy(r Runner) Runner {
	return runnerFunc(func(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
		cmd.OutputLimit = 16 << 20
		return r.Run(ctx, cmd)
	})
}
