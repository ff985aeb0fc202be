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
// The host must no longer be an etcd member. It may be repeated, and waits for an earlier call with that receipt.
func Reset(ctx context.Context, r host.Runner, receipt string) (string, error) {
	return reset(ctx, r, receipt, "")
}

func reset(ctx context.Context, r host.Runner, receipt, then string) (string, error) {
	manifest, err := host.ReadFiles(ctx, r, manifestDir+"etcd.yaml")
	if err != nil {
		return "", err
	}
	flags, _ := PodFlags(manifest[0]) // a damaged one must not hold up the rest
	env := map[string]string{"ORCHD_BEFORE_JOIN": beforeJoin, "ORCHD_ETCD_DATA": flags["data-dir"]}
	script := stopKubeletScript + resetScript + then + `rm -rf "$ORCHD_BEFORE_JOIN"`
	output, err := host.Execute(ctx, r, ssh.Command{Script: script, Env: env, Receipt: receipt})
	if err == nil && strings.Contains(output, "Failed to remove containers") { // to kubeadm that is only a warning
		err = errors.New("it could not remove the containers, so they may still run")
	}
	if err != nil {
		return output, fmt.Errorf("kubeadm reset: %w", err)
	}
	return output, nil
}
