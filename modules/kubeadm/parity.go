package kubeadm

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
)

const encryptionFlag = "encryption-provider-config"

// fileFlags are the API server's flags that name a file which kubeadm neither makes nor copies.
var fileFlags = []string{
	encryptionFlag, "audit-policy-file", "audit-webhook-config-file", "admission-control-config-file",
	"authentication-config", "authentication-token-webhook-config-file", "authorization-config",
	"authorization-webhook-config-file", "egress-selector-config-file", "oidc-ca-file", "token-auth-file",
	"tracing-config-file",
}

var ownManifests = []string{layout.Etcd + ".yaml", layout.APIServer + ".yaml", layout.ControllerManager + ".yaml", layout.Scheduler + ".yaml"}

// A Gap is something that a node has, and that a new one would lack.
type Gap struct {
	Path, Problem string
	// OnHost says that putting the file on the new host mends it.
	OnHost bool
}

// A Peer is a host that has been examined.
type Peer struct {
	Name string
	host.Runner
	Machine
}

// Gaps compares a control plane with what a join would make of the spare.
func (s *Setup) Gaps(ctx context.Context, model, spare Peer) ([]Gap, error) {
	gaps := staticPodGaps(model, spare)
	for _, flag := range fileFlags {
		path := model.apiServer[flag]
		if path == "" {
			continue
		}
		problem, err := compareFile(ctx, model, spare, flag)
		if err != nil {
			return nil, err
		}
		if problem != "" {
			gaps = append(gaps, Gap{path, model.has(flag) + ", and " + problem, true})
		}
	}
	if path := model.schedulerConfig; path != "" {
		present, err := host.Exists(ctx, spare, path)
		if err != nil {
			return nil, err
		}
		if !present {
			gaps = append(gaps, Gap{path, fmt.Sprintf("the scheduler on %s has --config=%s, and %s lacks that file", model.Name, path, spare.Name), true})
		}
	}
	return append(gaps, s.Unconfigured(model)...), nil
}

func staticPodGaps(model, spare Peer) (gaps []Gap) {
	for _, name := range model.manifests {
		if !slices.Contains(ownManifests, name) && !slices.Contains(spare.manifests, name) {
			manifest := layout.ManifestDir + "/" + name
			gaps = append(gaps, Gap{manifest, fmt.Sprintf("%s has the static pod %s, and %s lacks it", model.Name, manifest, spare.Name), true})
		}
	}
	return gaps
}

// Unconfigured returns the gaps that every new control plane would have, whatever is on its disk.
func (s *Setup) Unconfigured(model Peer) (gaps []Gap) {
	for _, flag := range fileFlags {
		if path := model.apiServer[flag]; path != "" && !slices.Contains(s.config.APIServer.ExtraArgs, flag) {
			gaps = append(gaps, Gap{path, model.has(flag) + ", but a new one would not: add it to apiServer.extraArgs in ConfigMap kube-system/kubeadm-config", false})
		}
	}
	return gaps
}

func (p Peer) has(flag string) string {
	return fmt.Sprintf("the API server on %s has --%s=%s", p.Name, flag, p.apiServer[flag])
}

// compareFile insists on the same content only for the encryption keys: with others, a server writes what the rest cannot read.
func compareFile(ctx context.Context, model, spare Peer, flag string) (problem string, err error) {
	path := model.apiServer[flag]
	present, err := host.Exists(ctx, spare, path)
	if err != nil || !present {
		return spare.Name + " lacks that file", err
	}
	if flag != encryptionFlag {
		return "", nil
	}
	var contents [2][]byte
	for i, peer := range []Peer{model, spare} {
		files, err := host.ReadFiles(ctx, peer, path)
		if err != nil {
			return "", err
		}
		contents[i] = bytes.TrimSpace(files[0])
	}
	if !bytes.Equal(contents[0], contents[1]) {
		return "that file differs on " + spare.Name, nil
	}
	return "", nil
}
