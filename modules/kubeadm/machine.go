package kubeadm

import (
	"context"
	_ "embed" // For the scripts.
	"fmt"
	"net/netip"
	"path"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
)

var (
	//go:embed sh/marks.sh
	marks string
	//go:embed sh/machine.sh
	machineScript string
)

// A Machine is what a host has of Kubernetes.
type Machine struct {
	// Kubeadm and Kubelet are versions such as v1.33.4, or empty.
	Kubeadm, Kubelet string
	Addresses        []string
	// Enrolled says that its kubelet has the credentials of some cluster.
	Enrolled bool
	// HalfJoined says that Join has begun there, and has neither succeeded nor been undone.
	HalfJoined bool
	// Unsettled says that Join has succeeded there, and Settle has not followed.
	Unsettled bool
	// CA is that of the cluster which it belongs to, if any.
	CA []byte
	// EtcdData is the data folder of its etcd, if it has one as a static pod.
	EtcdData string

	manifests []string
	// apiServer holds the flags of its API server, and is empty on a worker.
	apiServer map[string]string
}

// ControlPlane reports whether the host has an API server's manifest.
func (m Machine) ControlPlane() bool { return len(m.apiServer) > 0 }

// Examine looks at a host.
func Examine(ctx context.Context, r host.Runner) (Machine, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: marks + machineScript})
	if err != nil {
		return Machine{}, err
	}
	m := parseMachine(output)
	files, err := host.ReadFiles(ctx, r, layout.CA, layout.APIServerManifest, layout.EtcdManifest)
	if err != nil {
		return Machine{}, err
	}
	etcdFlags, _ := PodFlags(files[2]) // a damaged one must not hold up a reset
	m.CA, m.EtcdData = files[0], etcdFlags["data-dir"]
	if m.apiServer, err = PodFlags(files[1]); err != nil {
		return Machine{}, fmt.Errorf("%s: %w", layout.APIServerManifest, err)
	}
	return m, nil
}

func parseMachine(output string) (m Machine) {
	for line := range strings.Lines(output) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "kubeadm":
			m.Kubeadm = value
		case "kubelet":
			m.Kubelet = strings.TrimPrefix(value, "Kubernetes ")
		case "addresses":
			m.Addresses = strings.Fields(value)
		case "enrolled":
			m.Enrolled = true
		case "half_joined":
			m.HalfJoined = true
		case "unsettled":
			m.Unsettled = true
		case "manifest":
			m.manifests = append(m.manifests, path.Base(value))
		}
	}
	return m
}

// nearestAddress returns the machine's address on the network of other, or "" to leave the choice to kubeadm.
// kubeadm takes that of the default route, where the other control planes may not be.
func (m Machine) nearestAddress(other string) string {
	const fewestBits = 16
	peer, err := netip.ParseAddr(other)
	if err != nil {
		return ""
	}
	for bits := peer.BitLen(); bits >= fewestBits; bits-- {
		for _, text := range m.Addresses {
			if address, err := netip.ParseAddr(text); err == nil && netip.PrefixFrom(peer, bits).Contains(address) {
				return text
			}
		}
	}
	return ""
}
