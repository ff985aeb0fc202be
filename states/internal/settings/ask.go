package settings

import (
	"cmp"
	"context"
	_ "embed" // For the shell text.
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

var (
	//go:embed ask_pod.sh
	askPodScript string
	//go:embed ask_kubelet.sh
	askKubeletScript string
)

// Ask has the component's own program judge the new file. Nothing starts, and nothing changes.
func (c Change) Ask(ctx context.Context, r host.Runner, call *state.Call) error {
	const notRunning = 3
	node := call.Host.Name
	if err := CheckHost(ctx, r, node); err != nil {
		return err
	}
	cmd := ssh.Command{Script: layout.SearchPath + askKubeletScript, Stdin: string(c.New)}
	if c.Component != Kubelet {
		pod, err := parsePod(c.Component, c.New)
		if err != nil {
			return err
		}
		if err := c.findMounts(ctx, r, node, pod); err != nil {
			return err
		}
		arguments := slices.Concat(pod.container().Command, pod.container().Args)[1:]
		cmd = ssh.Command{Script: "set -- " + ssh.QuoteAll(arguments) + "\n" + askPodScript, Env: map[string]string{"ORCHD_PROGRAM": c.Component, "ORCHD_POD": c.Component + "-" + node}}
	}
	result, err := r.Run(ctx, cmd)
	if err == nil && result.Status == notRunning {
		call.Warn("%s on %s is not running, so it cannot be asked about its new settings", c.Component, node) // they may be what mends it
	} else if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s on %s does not take its new settings: %s", c.Component, node, strings.TrimSpace(host.Output(result)))
	}
	return err
}

// AskAnother has the kubelet on the Runner's search path judge this one's configuration and feature gates. It returns the complaint, if any.
func (k KubeletReport) AskAnother(ctx context.Context, r host.Runner) (string, error) {
	env := map[string]string{"ORCHD_ON_PATH": "yes", "ORCHD_GATES": k.flags["--feature-gates"]}
	result, err := r.Run(ctx, ssh.Command{Script: layout.SearchPath + askKubeletScript, Stdin: string(k.Config), Env: env})
	if err != nil || result.Status == 0 {
		return "", err
	}
	return cmp.Or(strings.TrimSpace(host.Output(result)), "it gives no reason"), nil
}

func (c Change) findMounts(ctx context.Context, r host.Runner, node string, pod staticPod) error {
	made := []corev1.HostPathType{corev1.HostPathDirectoryOrCreate, corev1.HostPathFileOrCreate}
	for _, volume := range pod.Spec.Volumes {
		source := volume.HostPath
		if source == nil || source.Type != nil && slices.Contains(made, *source.Type) {
			continue
		}
		if found, err := host.Exists(ctx, r, source.Path); err != nil || !found {
			return errors.Join(fmt.Errorf("%s on %s would mount %s, which is not there", c.Component, node, source.Path), err)
		}
	}
	return nil
}

// CheckHost fails if the host could not watch a swap by itself.
func CheckHost(ctx context.Context, r host.Runner, node string) error {
	result, err := r.Run(ctx, ssh.Command{Script: "command -v curl"})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s lacks curl, with which it would tell whether a restarted component is healthy", node)
	}
	return err
}
