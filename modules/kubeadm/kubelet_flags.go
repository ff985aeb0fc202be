package kubeadm

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
)

const (
	socketFlag = "container-runtime-endpoint"
)

var (
	kubeletFlag = regexp.MustCompile(`[\s"'=]--([\w-]+)(?:[= ]([^-\s"'][^\s"']*))?`)
	// usualSocket matches those that kubeadm finds by itself.
	usualSocket = regexp.MustCompile(`^(unix://)?(/var)?/run/(containerd/containerd|crio/crio|cri-dockerd)\.sock$`)
	// lastingFlags are kubeadm's own, of any version, and those whose effect stays on the Node's labels and taints.
	lastingFlags = []string{"container-runtime", "hostname-override", "pod-infra-container-image", "node-labels", "register-with-taints"}
)

// ExtraKubeletFlags names the flags that the host's kubelet got at its join, and that a plain join would not give it.
func ExtraKubeletFlags(ctx context.Context, r host.Runner) (names []string, err error) {
	files, err := host.ReadFiles(ctx, r, layout.KubeletFlags, layout.KubeletInstanceConfig)
	if err != nil {
		return nil, err
	}
	var instance struct {
		Socket string `yaml:"containerRuntimeEndpoint"`
	}
	if err := yaml.Unmarshal(files[1], &instance); err != nil {
		return nil, fmt.Errorf("%s: %w", layout.KubeletInstanceConfig, err)
	}
	if instance.Socket != "" && !usualSocket.MatchString(instance.Socket) {
		names = append(names, socketFlag)
	}
	for _, match := range kubeletFlag.FindAllStringSubmatch(string(files[0]), -1) {
		name, value := match[1], match[2]
		if !slices.Contains(lastingFlags, name) && (name != socketFlag || !usualSocket.MatchString(value)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
