package upgradestate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

// podsScript asks the kubelet as the API server does. Status 3 says that the host cannot.
const podsScript = `pair=` + layout.PKIDir + `/apiserver-kubelet-client
command -v curl >/dev/null && [ -f $pair.key ] || exit 3
curl -q -gfsSk -m 10 --noproxy '*' --cert $pair.crt --key $pair.key "https://$ORCHD_KUBELET/pods"`

var errCannotAsk = state.Permanent(errors.New("the kubelet cannot be asked"))

// awaitStaticPods waits until a control plane's new kubelet has made the static pods its own. It may replace them some seconds after it
// reports Ready, and until it has, the API still shows the old ones as well. So the kubelet itself is asked, which knows only what it has seen.
func awaitStaticPods(ctx context.Context, call *state.Call, shell host.Runner, address string) error {
	// A kubelet reports a container as it finds it, and decides a moment later whether to replace it.
	const steady = 2 * time.Second
	if !call.Host.HasRole(state.RoleControlPlane) {
		return kit.AwaitStaticPods(ctx, call)
	}
	var containers []string
	var since time.Time
	err := site.Poll(ctx, call, func() error {
		now, err := readyStaticContainers(ctx, shell, address)
		if err != nil || !slices.Equal(now, containers) {
			containers, since = now, time.Now()
		}
		if err == nil && time.Since(since) < steady {
			return errors.New("the static pods have only just become ready")
		}
		return err
	})
	if errors.Is(err, errCannotAsk) {
		return kit.AwaitStaticPods(ctx, call)
	}
	return err
}

func readyStaticContainers(ctx context.Context, shell host.Runner, address string) (containers []string, err error) {
	const cannotAsk, refused, limit = 3, 22, 32 << 20
	result, err := shell.Run(ctx, ssh.Command{Script: podsScript, Env: map[string]string{"ORCHD_KUBELET": net.JoinHostPort(address, "10250")}, OutputLimit: limit})
	switch {
	case err != nil:
		return nil, err
	case result.Status == cannotAsk, result.Status == refused && strings.Contains(result.Stderr, " 40"):
		return nil, errCannotAsk
	case result.Status != 0:
		return nil, errors.New("the new kubelet does not list its pods yet")
	}
	var list corev1.PodList
	if err := json.Unmarshal([]byte(result.Stdout), &list); err != nil {
		return nil, fmt.Errorf("the kubelet's list of pods: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	for _, pod := range list.Items {
		if pod.Annotations["kubernetes.io/config.source"] != "file" || pod.Labels["tier"] != "control-plane" {
			continue
		}
		statuses := pod.Status.ContainerStatuses
		if len(statuses) == 0 || slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return !s.Ready }) {
			return nil, fmt.Errorf("the new kubelet has not yet seen %s ready", pod.Labels["component"])
		}
		for _, status := range statuses {
			containers = append(containers, status.ContainerID)
		}
	}
	if len(containers) == 0 {
		return nil, errors.New("the new kubelet has not read the manifests yet")
	}
	return containers, nil
}
