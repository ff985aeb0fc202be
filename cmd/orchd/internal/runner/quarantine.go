package runner

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/diag"
)

// Quarantine makes orchd's cordon on a host the operator's. It returns the run that held the host, if one still did.
func (r *Runner) Quarantine(ctx context.Context, host string) (run string, err error) {
	return callLocked(ctx, r, "quarantine", func(w *workspace) (string, error) {
		nodes, err := w.kube.Nodes(ctx)
		if err != nil {
			return "", withKind(Refused, err)
		}
		var names []string
		for _, node := range nodes {
			names = append(names, node.Name)
			switch {
			case node.Name != host:
			case node.Hold != nil:
				return node.Hold.Run, withKind(Failed, w.kube.Quarantine(ctx, host))
			case node.Quarantined:
				return "", withKind(Failed, w.kube.Quarantine(ctx, host))
			default:
				return "", fmt.Errorf("orchd has no cordon on %s, so there is nothing to quarantine", host)
			}
		}
		var faults diag.List
		faults.AddHint(diag.Pos{}, diag.Suggest(host, names), "the cluster has no Node named %q", host)
		return "", faults.Err()
	})
}

// callLocked is call for what changes Nodes without being a run.
func callLocked[T any](ctx context.Context, r *Runner, command string, do func(*workspace) (T, error)) (T, error) {
	return call(ctx, r, func(w *workspace) (none T, _ error) {
		if err := w.connect(ctx); err != nil {
			return none, err
		}
		if w.kube == nil {
			return none, errors.New(command + " needs a cluster, and the config says `kubernetes: false`")
		}
		held := &locks{w: w}
		defer held.release()
		if err := held.takeFolder(); err != nil {
			return none, err
		}
		if err := held.takeCluster(ctx, command, command, nil); err != nil {
			return none, err
		}
		return do(w)
	})
}
