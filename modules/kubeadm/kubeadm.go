// Package kubeadm drives kubeadm on a host, and reads what it leaves there.
// Tokens and keys travel on standard input, so they show in no process list.
package kubeadm

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// PodFlags returns the long flags of a static pod's containers, written as --a=b or --a b.
func PodFlags(manifest []byte) (map[string]string, error) {
	var pod struct {
		Spec struct {
			Containers []struct{ Command, Args []string }
		}
	}
	if err := yaml.Unmarshal(manifest, &pod); err != nil {
		return nil, err
	}
	flags := map[string]string{}
	// Backward, so that the main container wins over a sidecar.
	for _, container := range slices.Backward(pod.Spec.Containers) {
		words := slices.Concat(container.Command, container.Args)
		for i, word := range words {
			flag, isFlag := strings.CutPrefix(word, "--")
			if !isFlag {
				continue
			}
			name, value, joined := strings.Cut(flag, "=")
			if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
			flags[name] = value
		}
	}
	return flags, nil
}
