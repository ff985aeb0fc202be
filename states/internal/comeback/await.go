package comeback

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

// A Wait is one step's use of the Ledger.
type Wait struct {
	*Ledger
	Client  *kube.Client
	Call    *state.Call
	Timeout time.Duration
	// PodWords, if set, returns a pod's events and last log lines, to be appended to an error.
	PodWords func(ctx context.Context, h *state.Host, namespace, name string) string
}

// Owed counts the workloads that call.Host's drain has evicted, and that are not known to run again.
func (w Wait) Owed(ctx context.Context) (int, error) {
	r, _, err := w.load(ctx, w.Client, w.Call)
	if r != nil {
		return len(r.Workloads), nil
	}
	return 0, err
}

// AfterUncordon waits until what call.Host's drain has evicted runs again.
func (w Wait) AfterUncordon(ctx context.Context) error {
	r, unfit, err := w.load(ctx, w.Client, w.Call)
	if r != nil {
		err = w.settle(ctx, w.Call.Host.Name, r)
	}
	if err != nil {
		return err
	}
	return w.awaitMended(ctx, unfit)
}

// BeforeDrain waits for the earlier Nodes for which no step has done so, and for those of call.Host's workloads
// that have been waited for in vain. A Node that has been changed already waits for nothing: it may be the cause.
func (w Wait) BeforeDrain(ctx context.Context) error {
	run := w.Call.Run
	_, unfit, err := w.load(ctx, w.Client, w.Call)
	if err != nil || w.Call.Host.LeftCordoned() || Changed(w.Client, run, w.Call.Host.Name) {
		return err
	}
	records := w.recordsWhere(func(node string, r *record) bool {
		return r.overdue || r.Run == run.ID && node != w.Call.Host.Name && !run.Does(state.AwaitsWorkloads, &state.Host{Name: node})
	})
	for _, node := range slices.Sorted(maps.Keys(records)) {
		due, r := Changed(w.Client, run, node), records[node]
		if r.overdue {
			due, err = w.carriesAny(ctx, r)
		}
		if due {
			err = w.settle(ctx, node, r)
		}
		if err != nil {
			return err
		}
	}
	return w.awaitMended(ctx, unfit)
}

func (w Wait) carriesAny(ctx context.Context, r *record) (bool, error) {
	pods, err := w.Client.PodsOn(ctx, w.Call.Host.Name)
	return slices.ContainsFunc(pods, func(p kube.Replica) bool { return p.Ready && r.find(p.Owner) >= 0 }), err
}

// awaitMended keeps a resumed run from going on past a Node that it has found at fault after that Node's own steps were over.
func (w Wait) awaitMended(ctx context.Context, unfit []string) error {
	return w.await(ctx, func(ctx context.Context) error {
		for _, name := range unfit {
			node, err := w.Client.Node(ctx, name)
			if err != nil && !errors.Is(err, kube.ErrNotFound) {
				return err
			}
			if name != w.Call.Host.Name && node.HeldBy(w.Call.Run.ID, false) && !node.Quarantined {
				return fmt.Errorf("%s was cordoned again since pods failed on it: mend it and `kubectl uncordon %[1]s`, or `orchd quarantine %[1]s`", name)
			}
		}
		return nil
	})
}

func (w Wait) debt(node string, r *record) *debt {
	d := &debt{client: w.Client, node: node, record: *r, began: w.Client.Now(), patience: time.Now().Add(min(successorPatience, w.Timeout/2))}
	d.heir = func(p kube.Replica) bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return slices.ContainsFunc(w.evictors[p.Owner], func(name string) bool {
			other := w.records[name]
			return name != node && other.Run == r.Run && !p.Created.Before(other.Since) && !Changed(w.Client, w.Call.Run, name)
		})
	}
	return d
}

func (w Wait) settle(ctx context.Context, name string, r *record) error {
	d := w.debt(name, r)
	var looked, first bool
	err := w.await(ctx, func(ctx context.Context) error {
		defer r.settlement.awaitTurn(ctx)()
		// A drain that has seen pods fail does not take another's word, which may be older.
		if !looked && r.settlement.done.Load() {
			return nil
		}
		if !looked {
			node, err := w.Client.Node(ctx, name)
			if err != nil && !errors.Is(err, kube.ErrNotFound) {
				return err
			}
			d.cordoned, looked = node.Cordoned, true
		}
		err := d.look(ctx)
		first = err == nil && !r.settlement.done.Swap(true)
		return err
	})
	kit.WarnAll(w.Call, d.warnings)
	if first {
		return w.keep(ctx, w.Client, name, nil)
	}
	if err == nil {
		return nil
	}
	w.keepOverdue(ctx, d)
	if r.Run != w.Call.Run.ID {
		err = fmt.Errorf("%w; pass wait_for_workloads=false to evict more of it", err)
		name += " in run " + r.Run
	}
	return w.blame(ctx, d.failing, fmt.Errorf("what was evicted from %s does not run again: %w", name, err))
}

// await ends with a look that no deadline cuts short, so that a failure is described as it is.
func (w Wait) await(ctx context.Context, look kit.Look) error {
	err := kit.AwaitAPI(ctx, w.Call, w.Timeout, look)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if err = look(ctx); err != nil {
		return fmt.Errorf("after %s, %w", w.Timeout, err)
	}
	return nil
}

// keepOverdue leaves what is still owed on the Node, for a resume or a later run.
func (w Wait) keepOverdue(ctx context.Context, d *debt) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	left := d.record
	left.overdue = true
	if err := w.keep(ctx, w.Client, d.node, &left); err != nil {
		w.Call.Warn("a later run will not know that the pods of %s have yet to run again: %v", d.node, err)
	}
}
