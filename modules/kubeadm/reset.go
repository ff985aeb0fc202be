package kubeadm

import (
	"context"
	_ "embed" // For the scripts.
	"errors"
	"fmt"
	"strings"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

var (
	//go:embed sh/stop_kubelet.sh
	stopKubeletScript string
	//go:embed sh/reset.sh
	resetScript string
)

// StopKubelet also disables it, or it would register its Node again at the next boot.
func StopKubelet(ctx context.Context, r host.Runner) error {
	_, err := host.Execute(ctx, r, ssh.Command{Script: stopKubeletScript})
	return err
}

// Reset stops and disables the kubelet, runs `kubeadm reset`, and wipes the credentials and etcd's data.
// The host must no longer be an etcd member. It runs one script, which may be repeated.
func Reset(ctx context.Context, r host.Runner, etcdData string) (string, error) {
	return reset(ctx, r, etcdData, "")
}

func reset(ctx context.Context, r host.Runner, etcdData, then string) (string, error) {
	script := preamble + stopKubeletScript + resetScript + then + `rm -rf "$before_join" "$unsettled"`
	output, err := host.Execute(ctx, r, ssh.Command{Script: script, Env: map[string]string{"ORCHD_ETCD_DATA": etcdData}})
	// To kubeadm that is only a warning. It also gives it when the containers have stopped, and only their network is left.
	if err == nil && strings.Contains(output, "Failed to remove containers") && !strings.Contains(output, "No container runs.") {
		err = errors.New("it could not remove the containers, and `crictl ps` does not show that they have stopped")
	}
	if err != nil {
		return output, fmt.Errorf("kubeadm reset: %w", err)
	}
	return output, nil
}
