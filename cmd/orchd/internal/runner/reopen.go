package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"orchd/engine/compile"
	"orchd/engine/journal"
	"orchd/engine/store"
)

// A reopening says which run is to be resumed or aborted.
type reopening struct {
	// run is empty to let pickRun choose.
	run, verb string
	atBoot    bool
}

// reopen finds a run that can still be resumed or aborted, and calls do with its cluster connected and,
// if the run has a lock, the state folder locked. A run that has ended is no error.
func (w *workspace) reopen(ctx context.Context, what reopening, do func(*execution) error) error {
	held := &locks{w: w}
	defer held.release()
	run, found, err := w.pickRun(ctx, what)
	if !found || run.lock() != compile.LockNone {
		if err := held.takeFolder(); err != nil {
			return err
		}
		run, found, err = w.pickRun(ctx, what) // Another process may have worked on it until now.
	}
	switch {
	case err != nil:
		return err
	case found && run.open() && run.Live():
		return withKind(Busy, run.blockingError())
	case found && run.open():
		if err := w.reconnect(ctx, run); err != nil {
			return err
		}
		if held.mode = run.lock(); held.mode == compile.LockNone {
			held.release()
		}
		return do(&execution{workspace: w, stored: run, locks: held})
	case !found:
		w.outcome.Note = fmt.Sprintf("There is no run to %s.", what.verb)
		return nil
	}
	if what.run == "" && !what.atBoot {
		if err := w.checkNoCordonLeft(ctx, what.verb); err != nil {
			return err
		}
	}
	w.outcome = Outcome{Run: run.ID, Note: fmt.Sprintf("Run %s has ended (%s); there is nothing to %s.", run.ID, run.status(), what.verb)}
	return nil
}

// pickRun returns the run that is named, or else the one that is in the way, or else the current one.
// Where several clusters share the state folder, the runs of the one that the kubeconfig names come first.
func (w *workspace) pickRun(ctx context.Context, what reopening) (_ storedRun, found bool, err error) {
	if what.run != "" {
		run, err := w.store.Find(what.run)
		if err != nil {
			return storedRun{}, false, err
		}
		return readRun(run).withHeader(), true, nil
	}
	if w.site != nil || w.connect(ctx) == nil {
		if blocking, found := w.unfinishedRun(); found {
			return blocking, true, nil
		}
		candidates := w.clusterRuns
		if what.atBoot {
			candidates = w.lockingRuns
		}
		if current, found := currentRun(candidates); found {
			return current, true, nil
		}
	}
	runs, err := w.store.Runs()
	current, found := currentRun(func(yield func(storedRun) bool) {
		for _, run := range runs {
			stored := readRun(run).withHeader()
			if stored.history.Result == journal.Refused || what.atBoot && stored.lock() == compile.LockNone {
				continue
			}
			if !yield(stored) {
				return
			}
		}
	})
	return current, found, err
}

// checkNoCordonLeft keeps "nothing to do" from hiding a Node that a failed and overtaken run still holds.
func (w *workspace) checkNoCordonLeft(ctx context.Context, verb string) error {
	if w.kube == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	nodes, err := w.kube.Nodes(ctx)
	if err != nil {
		w.warn(fmt.Sprintf("cannot tell whether an earlier run has left a Node cordoned: %v", err))
	}
	var left []error
	for _, node := range nodes {
		if node.Hold == nil || !node.Cordoned || node.Quarantined || node.Maintenance() != nil {
			continue
		}
		if run, err := w.store.Find(node.Hold.Run); err != nil || !readRun(run).open() {
			w.warn(fmt.Sprintf("%s is still cordoned by run %s; `orchd run update` finishes it", node.Name, node.Hold.Run))
			continue
		}
		left = append(left, fmt.Errorf("%s is still cordoned by run %s, which a later run has overtaken; "+
			"finish the node with a new run, or put it back with `orchd abort %[2]s`", node.Name, node.Hold.Run))
	}
	if len(left) > 0 {
		return withKind(Refused, fmt.Errorf("the newest run has nothing to %s, but %w", verb, errors.Join(left...)))
	}
	return nil
}

// reconnect reaches the run's cluster: by the options that are given now, else by those that were given then.
func (w *workspace) reconnect(ctx context.Context, run storedRun) error {
	var then store.Cluster
	if run.header != nil {
		then = run.header.Cluster
	}
	w.Kubeconfig, w.KubeContext = cmp.Or(w.Kubeconfig, then.Kubeconfig), cmp.Or(w.KubeContext, then.Context)
	if w.config.File == "" {
		w.ConfigFile = then.Config
	}
	folder := w.store
	if err := w.loadConfig(); err != nil {
		return err
	}
	w.store = folder
	err := w.connect(ctx)
	switch local := run.lock() == compile.LockLocal; {
	case err != nil && !local:
		return err
	case err != nil:
		w.connectOverSSH(ctx, err)
		w.cluster.ID = then.ID
	case run.isRescue():
		w.settleOn(then.ID)
	case local && then.ID == "": // It began without a kubeconfig.
	case run.header != nil && w.cluster.ID != then.ID:
		return fmt.Errorf("run %s belongs to another cluster; name that one with --config, --kubeconfig or --context", run.ID)
	}
	return nil
}
