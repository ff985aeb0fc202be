package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"orchd/modules/ssh"
)

// Choices are the operator's answers for files and packages that have changed since the run, by path or name.
type Choices struct{ Overwrite, Leave []string }

// A Rollback is what Restore would do.
type Rollback struct {
	// Files and Packages are put back, and Units are started, stopped or restarted.
	Files, Packages, Units []string
	// Touched have changed since the run, and stand in the way.
	Touched []string
	// Left stay as they are by choice, and Lost because their old version cannot be had.
	Left, Lost []string

	files    []*keptFile
	packages []*keptPackage
}

// Foresee says what Restore would do.
func (u *Undo) Foresee(choices Choices) (plan Rollback) {
	// admit reports whether a thing is to be put back.
	admit := func(touched bool, names ...string) bool {
		named := func(list []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(list, name) })
		}
		switch {
		case named(choices.Leave):
			plan.Left = append(plan.Left, names[0])
		case touched && !named(choices.Overwrite):
			plan.Touched = append(plan.Touched, names[0])
		default:
			return true
		}
		return false
	}
	for _, f := range u.files {
		if admit(f.touched(), f.path) {
			plan.Files, plan.files = append(plan.Files, f.path), append(plan.files, f)
		}
	}
	for _, p := range u.packages {
		if p.lost {
			plan.Lost = append(plan.Lost, p.old()...)
		} else if admit(p.touched(), p.name, p.bare()) {
			plan.Packages, plan.packages = append(plan.Packages, p.name), append(plan.packages, p)
		}
	}
	for _, unit := range u.units {
		if len(unit.turnOff())+len(unit.turnOn(len(plan.Files)+len(plan.Packages) > 0, u.RebootDue())) > 0 {
			plan.Units = append(plan.Units, unit.name)
		}
	}
	return plan
}

// Restore carries out a Rollback in which nothing is Touched, in the reverse order of the change. It may be repeated.
// once runs the package manager. A reboot is the caller's, if RebootDue says so.
func (u *Undo) Restore(ctx context.Context, r, once Runner, plan Rollback) (output string, err error) {
	changeUnits := func(script string, verbs func(*keptUnit) []string) error {
		for _, unit := range u.units {
			if len(verbs(unit)) == 0 {
				continue
			}
			env := map[string]string{"ORCHD_UNIT": unit.name, "ORCHD_VERBS": strings.Join(verbs(unit), " ")}
			if output, err = Execute(ctx, r, ssh.Command{Script: script, Env: env}); err != nil {
				return fmt.Errorf("%s %s: %w", strings.Join(verbs(unit), " and "), unit.name, err)
			}
		}
		return nil
	}
	// Removals come early, since they make room on a full disk.
	early := func(f *keptFile) bool { return f.afterPackages || f.was == "absent" }
	rebootDue := u.RebootDue()
	turnOn := unitIfKnown + unitAfresh + serviceChangeScript
	if rebootDue {
		turnOn = "(\n" + turnOn + "\n) || :" // it may take the reboot to mend the unit
	}
	restoration := map[string]string{"ORCHD_RESTORATION": encodeWord(
		Restoration{Change: u.change, Upgrades: u.upgrades(), Left: slices.Concat(plan.Left, plan.Lost), Reboot: rebootDue})}
	for _, step := range []func() error{
		// The change counts as failed even if its rollback fails too. A full disk must not stop that.
		func() error { return u.execute(ctx, r, `undo_note undoing "$ORCHD_RESTORATION" || :`, restoration) },
		func() error { return changeUnits(unitIfKnown+serviceChangeScript, (*keptUnit).turnOff) },
		func() error { return u.restoreFiles(ctx, r, plan.files, early) },
		func() error { output, err = u.restorePackages(ctx, once, plan.packages); return err },
		func() error { return u.restoreFiles(ctx, r, plan.files, func(f *keptFile) bool { return !early(f) }) },
		func() error { return u.execute(ctx, r, reloadUnits, nil) },
		func() error {
			return changeUnits(turnOn, func(unit *keptUnit) []string { return unit.turnOn(len(plan.files)+len(plan.packages) > 0, rebootDue) })
		},
	} {
		if err := step(); err != nil {
			return output, err
		}
	}
	return "", u.execute(ctx, r, `undo_note restored "$undo_boot" "$ORCHD_RESTORATION"`, restoration)
}

const (
	// An old version that was only unpacked is not back yet.
	putBack     = `packages put_back take_off && { [ "$manager" != apt ] || packages finish; }` + "\n"
	reloadUnits = "if command -v systemctl >/dev/null; then systemctl daemon-reload; fi"
	// A unit may have left with its package.
	unitIfKnown = `case $(systemctl show -p LoadState -p ActiveState "$ORCHD_UNIT" | tr '\n' ' ') in *=not-found*=inactive*) exit 0 ;; esac` + "\n"
	// One that has crashed too often refuses to start.
	unitAfresh = `systemctl reset-failed "$ORCHD_UNIT" 2>/dev/null` + "\n"
)

func (u *Undo) execute(ctx context.Context, r Runner, script string, env map[string]string) error {
	_, err := ask(ctx, r, undoScript+script, u.env(env))
	return err
}

func (u *Undo) restoreFiles(ctx context.Context, r Runner, files []*keptFile, due func(*keptFile) bool) error {
	for _, f := range slices.Backward(files) {
		if !due(f) || f.undone || f.now == f.was {
			continue
		}
		was := append(strings.SplitN(f.was, ":", 4), "", "", "")
		env := map[string]string{
			"ORCHD_PATH": f.path, "ORCHD_SLOT": f.slot, "ORCHD_TYPE": was[0], "ORCHD_SUM": was[1], "ORCHD_MODE": was[2], "ORCHD_OWNER": was[3],
		}
		if err := u.execute(ctx, r, undoFileScript, env); err != nil {
			return fmt.Errorf("put back %s: %w", f.path, err)
		}
	}
	return nil
}

func (u *Undo) restorePackages(ctx context.Context, r Runner, packages []*keptPackage) (string, error) {
	var old, unwanted []string
	for _, p := range packages {
		old, unwanted = append(old, p.old()...), append(unwanted, p.unwanted()...)
	}
	if len(packages) == 0 {
		return "", nil
	}
	env := u.env(map[string]string{"ORCHD_OLD": strings.Join(old, " "), "ORCHD_UNWANTED": strings.Join(unwanted, " ")})
	output, err := Execute(ctx, r, ssh.Command{Script: undoLibrary() + putBack, Env: env})
	if err != nil {
		err = fmt.Errorf("put back the packages: %w", err)
	}
	return output, err
}

// upgrades leaves out what could not be put back, since that is no longer pending.
func (u *Undo) upgrades() map[string]string {
	upgrades := map[string]string{}
	for _, p := range u.packages {
		if added := without(p.left, p.was); p.upgraded && len(p.was) > 0 && len(added) > 0 && !p.lost {
			upgrades[p.name] = added[0]
		}
	}
	return upgrades
}

// ChangedAgain names what Restore has put back, and is not so any more.
func (u *Undo) ChangedAgain() (names []string) {
	for _, f := range u.files {
		if f.now != f.was {
			names = append(names, f.path)
		}
	}
	for _, p := range u.packages {
		if !slices.Equal(p.now, p.was) && !slices.ContainsFunc(p.old(), func(old string) bool { return slices.Contains(u.restoration.Left, old) }) {
			names = append(names, p.name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !u.Restored() || slices.Contains(u.restoration.Left, name) })
}

// Close drops the old files and packages, once the host works again; or sets them aside, if some have changed again.
// The log stays, to say what was taken back.
func (u *Undo) Close(ctx context.Context, r Runner) error {
	if len(u.ChangedAgain()) > 0 {
		return u.execute(ctx, r, `undo_note closed && rm -rf "$undo_dir/old" && mv "$undo_saved" "$undo_dir/old"`, nil)
	}
	return u.execute(ctx, r, `undo_note closed && rm -rf "$undo_saved"`, nil)
}
