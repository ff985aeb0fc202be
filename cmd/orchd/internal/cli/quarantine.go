package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"orchd/engine/diag"
)

func (a *app) quarantineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "quarantine HOST",
		Short: "Make orchd's cordon on a broken host the operator's, so that runs can pass it by",
		Long: "Make orchd's cordon on a broken host the operator's. Runs then leave the host out, and count it as down,\n" +
			"until it is uncordoned.",
		Example: "  orchd quarantine worker2",
		Args:    cobra.ExactArgs(1),
		RunE:    a.interruptible(func(ctx context.Context, args []string) error { return a.quarantine(ctx, args[0]) }),
	}
}

func (a *app) quarantine(ctx context.Context, host string) error {
	return a.withLockedCluster(ctx, "quarantine", func(w *workspace) error {
		nodes, err := w.kube.Nodes(ctx)
		if err != nil {
			return withCode(exitRefused, err)
		}
		var names []string
		for _, node := range nodes {
			names = append(names, node.Name)
			switch {
			case node.Name != host:
			case node.Hold == nil && !node.Quarantined:
				return fmt.Errorf("orchd has no cordon on %s, so there is nothing to quarantine", host)
			default:
				if err := w.kube.Quarantine(ctx, host); err != nil {
					return withCode(exitFailed, err)
				}
				a.say("%s is quarantined: it stays cordoned, and runs leave it out until `kubectl uncordon %[1]s`.", host)
				if node.Hold != nil {
					a.say("Run %s cannot be resumed on it now. To go on with the other nodes, start a new run.", node.Hold.Run)
				}
				return nil
			}
		}
		var faults diag.List
		faults.AddHint(diag.Pos{}, diag.Suggest(host, names), "the cluster has no Node named %q", host)
		return faults.Err()
	})
}

// withLockedCluster runs a command that changes Nodes without being a run.
func (a *app) withLockedCluster(ctx context.Context, command string, do func(*workspace) error) error {
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.connect(ctx); err != nil {
		return err
	}
	if w.kube == nil {
		return errors.New(command + " needs a cluster, and the config says `kubernetes: false`")
	}
	unlock, err := w.lockStore()
	if err != nil {
		return err
	}
	defer unlock()
	lock, err := w.lockCluster(ctx, command, command)
	if err != nil {
		return err
	}
	defer lock.release()
	return do(w)
}
