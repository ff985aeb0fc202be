package site

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/ssh"
)

const (
	etcdManifest      = "/etc/kubernetes/manifests/etcd.yaml"
	apiServerManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	defaultEtcdCA     = "/etc/kubernetes/pki/etcd/ca.crt"
)

type runner interface {
	Run(context.Context, ssh.Command) (ssh.Result, error)
}

// access is how a host reaches etcd.
type access struct {
	endpoints []string
	files     [3]string // CA, certificate and key; empty where there is none
}

func readAccess(ctx context.Context, host runner) (access, error) {
	manifests, err := readFiles(ctx, host, etcdManifest, apiServerManifest)
	if err != nil {
		return access{}, err
	}
	return parseAccess(manifests[0], manifests[1])
}

// parseAccess prefers the host's own member, and else does as its API server does.
func parseAccess(etcdPod, apiServerPod []byte) (access, error) {
	flags, err := podFlags(etcdPod)
	if err != nil {
		return access{}, fmt.Errorf("%s: %w", etcdManifest, err)
	}
	if urls := flags["advertise-client-urls"]; urls != "" {
		ca := cmp.Or(flags["trusted-ca-file"], defaultEtcdCA)
		client := path.Join(path.Dir(ca), "healthcheck-client")
		return access{strings.Split(urls, ","), [3]string{ca, client + ".crt", client + ".key"}}, nil
	}
	if flags, err = podFlags(apiServerPod); err != nil {
		return access{}, fmt.Errorf("%s: %w", apiServerManifest, err)
	}
	if urls := flags["etcd-servers"]; urls != "" {
		return access{strings.Split(urls, ","), [3]string{flags["etcd-cafile"], flags["etcd-certfile"], flags["etcd-keyfile"]}}, nil
	}
	return access{}, fmt.Errorf("no manifest in %s says where etcd is; set `etcd.endpoints` in the config", path.Dir(etcdManifest))
}

// ManifestPeers returns the peer addresses that the etcd manifest on h advertises.
func (s *Site) ManifestPeers(ctx context.Context, h *state.Host) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	manifests, err := readFiles(ctx, s.SSH(h), etcdManifest)
	if err != nil {
		return nil, err
	}
	flags, err := podFlags(manifests[0])
	return etcd.URLHosts(strings.Split(flags["initial-advertise-peer-urls"], ",")), err
}

// podFlags returns the long flags of a static pod's containers, written as --a=b or --a b.
func podFlags(manifest []byte) (map[string]string, error) {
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

// readFiles returns the content of each file in one round trip, and nil for one that is missing or empty.
func readFiles(ctx context.Context, host runner, paths ...string) ([][]byte, error) {
	var script strings.Builder
	for _, name := range paths {
		fmt.Fprintf(&script, "if [ -e %[1]s ]; then base64 < %[1]s || exit; fi; echo ,\n", ssh.Quote(name))
	}
	result, err := host.Run(ctx, ssh.Command{Script: script.String()})
	if err != nil {
		return nil, err
	}
	parts := strings.Split(result.Stdout, ",")
	if result.Status != 0 || len(parts) != len(paths)+1 {
		return nil, fmt.Errorf("cannot read %s: %s", strings.Join(paths, ", "), strings.TrimSpace(result.Stderr))
	}
	contents := make([][]byte, len(paths))
	for i, name := range paths {
		content, err := base64.StdEncoding.DecodeString(parts[i])
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", name, err)
		}
		if len(content) > 0 {
			contents[i] = content
		}
	}
	return contents, nil
}
