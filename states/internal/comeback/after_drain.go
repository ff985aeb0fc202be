package comeback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// Due reports whether BeforeDrain or AfterDrain may have something to wait for, although call.Host has no pod left.
func (w Wait) Due(ctx context.Context) (bool, error) {
	r, unfit, err := w.load(ctx, w.Client, w.Call)
	if err != nil || w.Call.Host.LeftCordoned() || Changed(w.Client, w.Call.Run, w.Call.Host.Name) {
		return false, err
	}
	return len(unfit) > 0 || r != nil && r.Run == w.Call.Run.ID && len(w.canaries()) > 0, nil
}

// AfterDrain takes the drain's error, and blames the Node on which the evicted pods fail, if there is one. Where the drain has succeeded
// it waits for the pods that went to a canary. They are the first that the change has to carry, and call.Host is still unchanged.
func (w Wait) AfterDrain(ctx context.Context, drained error) error {
	r, _, err := w.load(ctx, w.Client, w.Call)
	if err != nil || r == nil {
		return errors.Join(drained, err)
	}
	d := w.debt(w.Call.Host.Name, r)
	if drained != nil {
		if !errors.Is(drained, context.DeadlineExceeded) || d.look(ctx) == nil {
			return drained
		}
		return w.giveUp(ctx, d, drained)
	}
	canaries := w.canaries()
	if len(canaries) == 0 {
		return nil
	}
	err = w.await(ctx, func(ctx context.Context) error {
		if _, err := d.survey(ctx); err != nil {
			return err
		}
		if i := slices.IndexFunc(d.failing, func(p kube.Replica) bool { return canaries[p.Node] }); i >= 0 {
			return errors.New(d.failing[i].Describe())
		}
		return nil
	})
	if err != nil {
		return w.giveUp(ctx, d, fmt.Errorf("what was evicted from %s does not run again: %w", d.node, err))
	}
	return nil
}

// giveUp ends a drain. Pods that merely have no Node will find one when its cordon is lifted.
func (w Wait) giveUp(ctx context.Context, d *debt, failure error) error {
	if slices.ContainsFunc(d.failing, func(p kube.Replica) bool { return p.Node != "" }) {
		w.keepOverdue(ctx, d)
	}
	return w.blame(ctx, d.failing, failure)
}

// canaries returns the Nodes that are so far the only changed one of their group.
func (w Wait) canaries() map[string]bool {
	type group struct {
		name         string
		controlPlane bool
	}
	changed := map[group][]string{}
	for _, h := range w.Call.Run.Hosts {
		if g := (group{h.Group, h.HasRole(state.RoleControlPlane)}); len(changed[g]) < 2 && Changed(w.Client, w.Call.Run, h.Name) {
			changed[g] = append(changed[g], h.Name)
		}
	}
	canaries := map[string]bool{}
	for _, names := range changed {
		if len(names) == 1 && names[0] != w.Call.Host.Name {
			canaries[names[0]] = true
		}
	}
	return canaries
}
