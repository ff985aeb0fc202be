package upgradestate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
	"orchd/states/site"
)

const staticPodsLag = 20 * time.Second

// kubelet takes etcd's turn too, since a new kubelet may restart every container of its host.
type kubelet struct {
	Packages `yaml:",inline"`
	Restart  `yaml:",inline"`
}

func (k *kubelet) Validate() error { return errors.Join(k.Goal.Validate(), k.validate()) }

func (k *kubelet) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	names, err := k.pending(ctx, call.Host, "kubelet", "kubectl")
	if err != nil {
		return state.Verdict{}, err
	}
	reached, err := k.kubeletReached(ctx, call.Host)
	if err != nil {
		return state.Verdict{}, err
	}
	if reached && len(names) == 0 {
		return satisfied("the kubelet is at %s", k.target())
	}
	return k.dueWith(ctx, call, names, "would restart the kubelet at "+k.target().String())
}

func (k *kubelet) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := k.world.api()
	if err != nil {
		return state.Outcome{}, refused(err)
	}
	if err := k.requireAPIServers(ctx, call.Run); err != nil {
		return state.Outcome{}, err
	}
	return k.inTurn(ctx, k.world, call, func(ctx context.Context) (state.Outcome, error) {
		warnings, err := client.CheckDrained(ctx, call.Host.Name)
		if err != nil {
			return state.Outcome{}, refused(fmt.Errorf("%w; it takes kube.cordon and kube.drain first", err))
		}
		for _, warning := range warnings {
			call.Warn("%s", warning)
		}
		outcome, err := k.install(ctx, call)
		if err != nil {
			return outcome, err
		}
		if err := k.restart(ctx, call.Host); err != nil {
			return outcome, err
		}
		outcome.Changed, outcome.Note = true, "restarted the kubelet at "+k.target().String()
		if err := site.Poll(ctx, call, func() error { return k.checkNode(ctx, client, call.Host.Name) }); err != nil {
			return outcome, err
		}
		return outcome, awaitStaticPods(ctx, call)
	})
}

// awaitStaticPods keeps the next control plane waiting. A kubelet of a new minor version replaces the static
// pods some seconds after it reports Ready, and until then nothing shows that etcd is about to restart.
func awaitStaticPods(ctx context.Context, call *state.Call) error {
	if !call.Host.HasRole(state.RoleControlPlane) && !call.Host.HasRole(state.RoleEtcd) {
		return nil
	}
	call.Waiting("the new kubelet to take over the static pods")
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(staticPodsLag):
		return nil
	}
}

// restart needs no receipt: on a drained Node a second restart does no harm.
func (k *kubelet) restart(ctx context.Context, h *state.Host) error {
	shell := k.world.shell(h)
	if _, err := host.Execute(ctx, shell, ssh.Command{Script: "systemctl daemon-reload"}); err != nil {
		return fmt.Errorf("systemctl daemon-reload: %w", err)
	}
	_, err := host.ChangeUnit(ctx, shell, "kubelet", "restart")
	return err
}

func (k *kubelet) checkNode(ctx context.Context, client api, name string) error {
	switch node, err := client.Node(ctx, name); {
	case err != nil:
		return err
	case !upgrade.Reached(upgrade.Oldest(node.KubeletVersion), k.target()):
		return fmt.Errorf("the Node %s reports kubelet %s, not %s", name, node.KubeletVersion, k.target())
	case !node.Ready:
		return fmt.Errorf("the Node %s is not Ready", name)
	}
	return nil
}
