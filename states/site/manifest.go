package site

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
)

// access is how a host reaches etcd.
type access struct {
	endpoints []string
	files     [3]string // CA, certificate and key; empty where there is none
}

func readAccess(ctx context.Context, r host.Runner) (access, error) {
	manifests, err := host.ReadFiles(ctx, r, layout.EtcdManifest, layout.APIServerManifest)
	if err != nil {
		return access{}, err
	}
	return parseAccess(manifests[0], manifests[1])
}

// parseAccess prefers the host's own member, and else does as its API server does.
func parseAccess(etcdPod, apiServerPod []byte) (access, error) {
	flags, err := kubeadm.PodFlags(etcdPod)
	if err != nil {
		return access{}, fmt.Errorf("%s: %w", layout.EtcdManifest, err)
	}
	if urls := flags["advertise-client-urls"]; urls != "" {
		ca := cmp.Or(flags["trusted-ca-file"], layout.EtcdCA)
		client := path.Join(path.Dir(ca), "healthcheck-client")
		return access{strings.Split(urls, ","), [3]string{ca, client + ".crt", client + ".key"}}, nil
	}
	if flags, err = kubeadm.PodFlags(apiServerPod); err != nil {
		return access{}, fmt.Errorf("%s: %w", layout.APIServerManifest, err)
	}
	if urls := flags["etcd-servers"]; urls != "" {
		return access{strings.Split(urls, ","), [3]string{flags["etcd-cafile"], flags["etcd-certfile"], flags["etcd-keyfile"]}}, nil
	}
	return access{}, fmt.Errorf("no manifest in %s says where etcd is; set `etcd.endpoints` in the config", layout.ManifestDir)
}

// ManifestPeers returns the peer addresses that the etcd manifest on h advertises.
func (s *Site) ManifestPeers(ctx context.Context, h *state.Host) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	manifests, err := host.ReadFiles(ctx, s.SSH(h), layout.EtcdManifest)
	if err != nil {
		return nil, err
	}
	flags, err := kubeadm.PodFlags(manifests[0])
	return etcd.URLHosts(strings.Split(flags["initial-advertise-peer-urls"], ",")), err
}
