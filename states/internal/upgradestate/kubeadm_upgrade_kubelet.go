package upgradestate

import (
	"context"
	"errors"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
	"orchd/states/site"
)

func kubeadmUpgradeKubeletKind(w world) kit.Kind {
	return kit.Kind{
		Name:         "kubeadm.upgrade_kubelet",
		Doc:          "Installs kubelet and kubectl on a drained Node, restarts the kubelet, and waits until the Node reports the version.",
		Scope:        state.Targeted,
		Traits:       state.Login | state.Disrupts | state.RestartsControlPlane | state.UpgradesKubelet | state.LeavesReceipts,
		Needs:        kube.ToUpgrade,
		GuardsItself: true,
		New:          func() state.State { return &kubelet{Packages{Goal{world: w}}, Restart{Timeout: restartTimeout}} },
	}
}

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
		return kit.Satisfied(fmt.Sprintf("the kubelet is at %s", k.target()))
	}
	return k.dueWith(ctx, call, names, "would restart the kubelet at "+k.target().String())
}

func (k *kubelet) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	client, err := k.world.api()
	if err != nil {
		return state.Outcome{}, kit.Refused(err)
	}
	if err := k.requireAPIServers(ctx, call.Run); err != nil {
		return state.Outcome{}, err
	}
	return k.inTurn(ctx, k.world, call, func(ctx context.Context) (state.Outcome, error) {
		warnings, err := client.CheckDrained(ctx, call.Host.Name)
		if err != nil {
			return state.Outcome{}, kit.Refused(fmt.Errorf("%w; it takes kube.cordon and kube.drain first", err))
		}
		kit.WarnAll(call, warnings)
		outcome, err := k.install(ctx, call)
		if err != nil {
			return outcome, err
		}
		if err := k.restart(ctx, call.Host); err != nil {
			return outcome, err
		}
		outcome.Changed, outcome.Note = true, "restarted the kubelet at "+k.target().String()
		if err := proof.Watch(ctx, func(ctx context.Context) error { return k.await(ctx, call, client) }); err != nil {
			return outcome, err
		}
		if err := (host.KubeRelease{Version: k.target().String()}).DiscardFetched(ctx, k.world.shell(call.Host)); err != nil {
			call.Warn("the downloads on %s were not removed: %v", call.Host.Name, err)
		}
		return outcome, nil
	})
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

func (k *kubelet) await(ctx context.Context, call *state.Call, client api) error {
	var node kube.Node
	err := site.Poll(ctx, call, func() (err error) {
		if node, err = client.Node(ctx, call.Host.Name); err != nil {
			return err
		}
		return k.checkNode(node)
	})
	if err != nil {
		return err
	}
	return awaitStaticPods(ctx, call, k.world.shell(call.Host), node.Address)
}

func (k *kubelet) checkNode(node kube.Node) error {
	switch name := node.Name; {
	case !upgrade.Reached(upgrade.Oldest(node.KubeletVersion), k.target()):
		return fmt.Errorf("the Node %s reports kubelet %s, not %s", name, node.KubeletVersion, k.target())
	case !node.Ready:
		return fmt.Errorf("the Node %s is not Ready", name)
	}
	return nil
}
