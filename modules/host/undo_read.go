package host

import (
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Undo is what a host has kept of one run, beside how those files, packages and units stand now.
type Undo struct {
	// Restorations are the rollbacks of the run that have begun; each may be listed more than once.
	Restorations []Restoration

	run, boot string
	undoLog
	packages []*keptPackage
}

var runPattern = regexp.MustCompile(`^\w[\w-]*$`)

// UndoRuns lists the runs of which the host has a log, oldest first.
func UndoRuns(ctx context.Context, r Runner) ([]string, error) {
	found, err := ask(ctx, r, undoScript+`for log in "$undo_root"/*/log; do [ ! -f "$log" ] || echo "run=${log#"$undo_root"/}"; done`, nil)
	if err != nil {
		return nil, fmt.Errorf("list what is kept for a rollback: %w", err)
	}
	var runs []string
	for _, log := range found["run"] {
		if run := strings.TrimSuffix(log, "/log"); runPattern.MatchString(run) {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	return runs, nil
}

// ReadUndo reads what the host has kept of a run, which may be nothing. It changes nothing.
func ReadUndo(ctx context.Context, r Runner, run string) (*Undo, error) {
	if !runPattern.MatchString(run) {
		return nil, fmt.Errorf("%q is not the ID of a run", run)
	}
	u := &Undo{run: run}
	found, err := ask(ctx, roomy(r), undoLibrary()+undoReadScript, u.env(nil))
	if err == nil {
		err = u.parse(found)
	}
	if err == nil {
		err = u.findOldPackages(ctx, r)
	}
	if err != nil {
		return nil, fmt.Errorf("read /var/lib/orchd/undo/%s/log: %w", run, err)
	}
	return u, nil
}

func (u *Undo) env(more map[string]string) map[string]string {
	env := packageEnv(nil, changeLockWait)
	env["ORCHD_RUN"] = u.run
	for name, value := range more {
		env[name] = value
	}
	return env
}

func (u *Undo) parse(found answer) error {
	log, err := base64.StdEncoding.DecodeString(found.one("log"))
	if err != nil {
		return err
	}
	if err := u.parseLog(string(log)); err != nil {
		return err
	}
	u.boot = found.one("boot")
	for _, line := range found["file"] {
		slot, now, _ := strings.Cut(line, " ")
		if file := u.file(slot); file != nil {
			file.now = now
		}
	}
	for _, word := range found["unit"] {
		name, now := parseUnit(word)
		for _, unit := range u.units {
			if unit.name == name {
				unit.now = now
			}
		}
	}
	// What the run changed and changed back, as hooks do, is no change.
	u.files = slices.DeleteFunc(u.files, func(f *keptFile) bool { return f.left == f.was || f.left == "" && f.now == f.was && !f.undone })
	return u.parsePackages(found)
}

// Pending reports whether the host holds changes of the run that no rollback has seen to the end.
func (u *Undo) Pending() bool {
	return u.restoredIn != "" || len(u.files)+len(u.packages) > 0 || slices.ContainsFunc(u.units, (*keptUnit).changed)
}

// Stands reports whether the host holds changes of the run that nobody has begun to take back.
func (u *Undo) Stands() bool { return u.Pending() && !u.undoing }

// Restored reports whether Restore has done its work.
func (u *Undo) Restored() bool { return u.restoredIn != "" }

// Whole reports whether Restore has left nothing out.
func (u *Undo) Whole() bool {
	return len(u.Restorations) == 0 || len(u.Restorations[len(u.Restorations)-1].Left) == 0
}

// Parts are those of the run's Change.
func (u *Undo) Parts() []string { return u.change.Parts }

// Lasting says what the run did to the host that cannot be undone.
func (u *Undo) Lasting() []string { return u.change.Lasting }

// Stopped names a runtime or kubelet that ran before the change and does not now, if there is one.
func (u *Undo) Stopped() string {
	for _, unit := range u.units {
		if unit.watched && unit.was.Running() && !unit.now.Running() {
			return unit.name
		}
	}
	return ""
}

// RebootDue reports whether the host has booted with the changed files or packages, and not yet with the old ones.
func (u *Undo) RebootDue() bool {
	if u.Restored() {
		return u.restoration.Reboot && u.restoredIn == u.boot
	}
	return slices.ContainsFunc(u.files, func(f *keptFile) bool { return f.boot != u.boot }) ||
		slices.ContainsFunc(u.packages, func(p *keptPackage) bool { return p.boot != u.boot })
}

// touched reports whether the file is neither as the run found it nor as the run left it.
func (f *keptFile) touched() bool {
	if f.left == "" && (f.now == f.meant || strings.HasPrefix(f.now, "file:"+f.meant+":")) {
		return false
	}
	return !f.undone && f.now != f.was && f.now != f.left
}

// last returns the last of the run's verbs for the unit that is among the given ones.
func (u *keptUnit) last(verbs ...string) string {
	for _, verb := range slices.Backward(u.verbs) {
		if slices.Contains(verbs, verb) {
			return verb
		}
	}
	return ""
}

// wasOff does not count a failed unit that was restarted: an earlier step of the run may have broken it.
func (u *keptUnit) wasOff() bool {
	return u.was.ActiveState == "inactive" || u.was.Stopped() && u.last("restart") == ""
}

// turnOff lists the verbs that take back a start or an enable.
func (u *keptUnit) turnOff() (verbs []string) {
	if u.last("enable", "disable") == "enable" && !u.was.Enabled() {
		verbs = append(verbs, "disable")
	}
	if last := u.last("start", "restart", "stop"); last != "" && last != "stop" && u.wasOff() {
		verbs = append(verbs, "stop")
	}
	return verbs
}

func (u *keptUnit) wasDisabledByRun() bool {
	return u.last("enable", "disable") == "disable" && u.was.Enabled()
}

func (u *keptUnit) wasStoppedByRun() bool {
	return u.last("start", "restart", "stop") == "stop" && !u.wasOff()
}

func (u *keptUnit) changed() bool {
	return len(u.turnOff()) > 0 || u.wasDisabledByRun() || u.wasStoppedByRun()
}

// turnOn lists the verbs that have the unit run as before, with the old files.
func (u *keptUnit) turnOn(filesChanged, rebootDue bool) (verbs []string) {
	if u.wasDisabledByRun() {
		verbs = append(verbs, "enable")
	}
	restarted := u.last("start", "restart") != "" || u.now.invocation != u.was.invocation
	switch {
	case u.wasOff() || len(u.verbs) == 0 && !u.was.Running():
	case u.wasStoppedByRun(), filesChanged && (!u.now.Running() || restarted && !rebootDue):
		verbs = append(verbs, "restart")
	}
	return verbs
}
