package comeback

import (
	"context"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
)

// mostBlamed is how many Nodes one failure may cordon. Pods that fail on more have another cause, such as a registry that is down.
const mostBlamed = 3

// blame adds the evidence to failure, and cordons the changed Nodes on which the pods fail.
func (w Wait) blame(ctx context.Context, failing []kube.Replica, failure error) error {
	if ctx.Err() != nil || len(failing) == 0 {
		return failure
	}
	suspects, shown := w.suspects(failing), failing[0]
	if len(suspects) > 0 {
		shown = suspects[0]
	}
	if i := slices.IndexFunc(w.Call.Run.Hosts, func(h *state.Host) bool { return h.Name == shown.Node }); i >= 0 && w.PodWords != nil {
		failure = fmt.Errorf("%w%s", failure, w.PodWords(ctx, w.Call.Run.Hosts[i], shown.Namespace, shown.Name))
	}
	if len(suspects) > mostBlamed {
		return failure
	}
	joint := ": "
	for _, p := range slices.Backward(suspects) {
		failure = Condemn(ctx, w.Client, w.Call, p.Node, fmt.Errorf("pod %s fails on %s, which this run has changed%s%w", p, p.Node, joint, failure))
		joint = "\n" // one Node is not the cause of the next
	}
	return failure
}

// suspects returns one pod for each changed Node on which a workload fails that does not fail on an untouched one too.
func (w Wait) suspects(failing []kube.Replica) (found []kube.Replica) {
	now := w.Client.Now()
	changed := func(p kube.Replica) bool { return Changed(w.Client, w.Call.Run, p.Node) }
	// A young pod may only be starting.
	failing = slices.DeleteFunc(slices.Clone(failing), func(p kube.Replica) bool {
		return p.Node == "" || p.Restarts == 0 && now.Sub(p.Created) < w.Timeout/2
	})
	for _, p := range failing {
		elsewhere := func(other kube.Replica) bool { return other.Owner == p.Owner && !changed(other) }
		sameNode := func(other kube.Replica) bool { return other.Node == p.Node }
		if changed(p) && !slices.ContainsFunc(failing, elsewhere) && !slices.ContainsFunc(found, sameNode) {
			found = append(found, p)
		}
	}
	return found
}

// Condemn cordons a Node that was put back, and returns the fault with what became of the Node.
func Condemn(ctx context.Context, client *kube.Client, call *state.Call, node string, fault error) error {
	if err := client.Cordon(ctx, node, call.Run.ID, true); err != nil {
		return fmt.Errorf("%w\n%s could not be cordoned again: %w", fault, node, err)
	}
	if node == call.Host.Name {
		return fmt.Errorf("%w: %w", state.ErrUnfit, fault)
	}
	return fmt.Errorf("%s is cordoned again: %w\nto take the change back there: orchd rollback %s --limit %[1]s", node, fault, call.Run.ID)
}
