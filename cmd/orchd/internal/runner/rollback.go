package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/journal"
	"orchd/engine/state"
	"orchd/engine/store"
)

// findChanges settles which run a rollback is about, and marks the hosts that hold its changes.
// The hosts have the last word, so the run may be another machine's.
func (w *workspace) findChanges(ctx context.Context, asked string, hosts []*state.Host) (run string, err error) {
	kept, err := discover.KeptRuns(ctx, w.site, hosts)
	if err != nil {
		return "", withKind(Refused, err)
	}
	if run, err = w.runToTakeBack(asked, slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(kept))...))))); err != nil {
		return "", err
	}
	stored, isLocal := w.localRun(run)
	if stored.isRescue() {
		return "", withKind(Refused, fmt.Errorf("the last change was run %s (%s), whose rollback loses all that has been written since; "+
			"if that is meant, name it: `orchd rollback %[1]s`", run, stored.history.Name))
	}
	var keepers []*state.Host
	silent := false
	for _, h := range hosts {
		if runs, answered := kept[h.Name]; slices.Contains(runs, run) {
			keepers = append(keepers, h)
		} else if !answered && len(h.Roles) > 0 && (!isLocal || stored.workedOn(h.Name)) {
			h.ChangedBy, silent = run, true // so that the plan names it
		}
	}
	// A run that is merely in the way is still closed.
	if held := isLocal && slices.ContainsFunc(stored.history.Tasks(), isHeld); len(keepers) == 0 && !silent && (held || !stored.unfinished()) {
		return "", withKind(Refused, fmt.Errorf("nothing of run %s can be undone: it changed no file, package or unit but through scripts, "+
			"or the hosts have pruned what they kept of it; a node that it left cordoned stays so. `orchd runs` lists the others", run))
	}
	return run, withKind(Refused, discover.NoteChanges(ctx, w.site, keepers, run))
}

func isHeld(task *journal.TaskHistory) bool { return task.Held }

func (w *workspace) localRun(id string) (storedRun, bool) {
	run, err := w.store.Find(id)
	if err != nil {
		return storedRun{history: &journal.History{}}, false
	}
	return readRun(run).withHeader(), true
}

// workedOn reports whether the run changed, or began to change, the named host; or any, if the name is empty.
func (r storedRun) workedOn(host string) bool {
	return slices.ContainsFunc(r.history.Tasks(), func(task *journal.TaskHistory) bool {
		return task.Host != "" && (host == "" || task.Host == host) &&
			slices.ContainsFunc(task.Steps, func(step *journal.StepHistory) bool { return step.Result == journal.Changed || step.Result == "" })
	})
}

// besideChanges are what an operator runs while looking at a change. They do not hide it from a bare rollback.
var besideChanges = []string{Exec, "maintenance-start", "maintenance-end"}

// runToTakeBack takes the runs that the hosts know, oldest first. A second rollback is about the same run as the first.
func (w *workspace) runToTakeBack(asked string, known []string) (string, error) {
	if asked != "" && asked != "last" {
		return w.namedRun(asked, known)
	}
	if run, found := w.unfinishedRun(); found && run.takesBack() == "" {
		return run.ID, nil
	}
	newest := ""
	if len(known) > 0 {
		newest = known[len(known)-1]
	}
	for run := range w.clusterRuns {
		switch {
		case run.ID < newest:
			return newest, nil
		case run.takesBack() != "":
			return run.takesBack(), nil
		case run.workedOn("") && !slices.Contains(besideChanges, run.history.Name):
			return run.ID, nil
		}
	}
	if newest == "" {
		return "", withKind(Refused, errors.New("there is no run to roll back"))
	}
	return newest, nil
}

func (w *workspace) namedRun(asked string, known []string) (string, error) {
	run, err := w.store.Find(asked)
	if err == nil {
		if earlier := readRun(run).withHeader().takesBack(); earlier != "" {
			return "", fmt.Errorf("run %s is itself the rollback of run %s; to make that change again, run it with retry_rolled_back=true", run.ID, earlier)
		}
		return run.ID, nil
	}
	known = slices.DeleteFunc(known, func(id string) bool { return !strings.HasPrefix(id, asked) && !strings.HasSuffix(id, asked) })
	if len(known) != 1 || !errors.Is(err, store.ErrNoRun) {
		return "", err
	}
	return known[0], nil
}

func (r storedRun) takesBack() string {
	if r.header == nil {
		return ""
	}
	return r.header.TakesBack
}

// mayTakeBackUnfinished reports whether the job is, or may turn out to be, the rollback of the run that is in the way.
func (w *workspace) mayTakeBackUnfinished(j *job) bool {
	if j.needs.Rollback == nil {
		return false
	}
	run, found := w.unfinishedRun()
	return found && !run.Live() && run.takesBack() == "" && (j.takesBack == "" || j.takesBack == run.ID)
}

// closeTakenBack aborts the run that this call has rolled back. It comes last, since an abort would put
// the changed nodes back in service; until then, the rollback having started keeps that run from being resumed.
func (w *workspace) closeTakenBack(ctx context.Context) {
	if w.outcome.Result != journal.OK && w.outcome.Result != journal.Partial {
		return
	}
	rollback, _ := w.localRun(w.outcome.Run)
	if rollback.takesBack() == "" {
		return
	}
	if run, isLocal := w.localRun(rollback.takesBack()); isLocal && run.open() {
		if _, err := w.Abort(ctx, AbortRequest{Run: run.ID}, unseen{w}); err != nil {
			w.warn(fmt.Sprintf("run %s is rolled back, but still open; close it with `orchd abort %[1]s`: %v", run.ID, err))
		}
	}
}

// unseen is the Frontend of work that shows only its warnings.
type unseen struct{ w *workspace }

func (unseen) Attended() bool                          { return false }
func (unseen) Approve(context.Context, *Proposal) bool { return false }
func (u unseen) Follow(view.LiveRun) Display           { return u }
func (unseen) Tick(time.Time)                          {}
func (unseen) Close()                                  {}
func (u unseen) Summarize(s Summary)                   { u.w.inform("run " + s.Run + " is closed") }

func (u unseen) Record(r journal.Record) {
	if r.Event == journal.Warning {
		u.w.warn(r.Note)
	} else if r.Result == journal.Failed && r.Error != "" {
		u.w.warn(fmt.Sprintf("%s on %s: %s", r.Name, r.Host, r.Error))
	}
}
