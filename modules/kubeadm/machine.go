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
	//go:embed sh/runtime.sh
	runtimeScript string

	// preamble begins the scripts that call kubeadm's programs.
	preamble = layout.SearchPath + marks + runtimeScript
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
	// floating are those of Addresses that may not be its own.
	floating []string
	// socket is the runtime's that its kubelet is set to use, if any, and sockets are those that kubeadm would find.
	socket  string
	sockets []string
	// server is the host:port at which its kubelet reaches the API.
	server string
	// kubeletFlags are those from its join and those in KUBELET_EXTRA_ARGS.
	kubeletFlags map[string]string
	// apiServer holds the flags of its API server, and is empty on a worker.
	apiServer map[string]string
	// schedulerConfig is the file that its scheduler reads, if any.
	schedulerConfig string
}

// ControlPlane reports whether the host has an API server's manifest.
func (m Machine) ControlPlane() bool { return len(m.apiServer) > 0 }

// Examine looks at a host.
func Examine(ctx context.Context, r host.Runner) (Machine, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: preamble + machineScript})
	if err != nil {
		return Machine{}, err
	}
	m := parseMachine(output)
	files, err := host.ReadFiles(ctx, r, layout.CA, layout.APIServerManifest, layout.EtcdManifest, layout.ManifestDir+"/"+layout.Scheduler+".yaml")
	if err != nil {
		return Machine{}, err
	}
	etcdFlags, _ := PodFlags(files[2]) // a damaged one must not hold up a reset
	schedulerFlags, _ := PodFlags(files[3])
	m.CA, m.EtcdData, m.schedulerConfig = files[0], etcdFlags["data-dir"], schedulerFlags["config"]
	if m.apiServer, err = PodFlags(files[1]); err != nil {
		return Machine{}, fmt.Errorf("%s: %w", layout.APIServerManifest, err)
	}
	return m, nil
}

func parseMachine(output string) (m Machine) {
	if match := kubeletServer.FindStringSubmatch(output); match != nil {
		m.server = match[1]
	}
	m.kubeletFlags = map[string]string{}
	for line := range strings.Lines(output) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
		case "kubeadm":
			m.Kubeadm = value
		case "kubelet":
			m.Kubelet = strings.TrimPrefix(value, "Kubernetes ")
		case "addresses":
			m.Addresses = strings.Fields(value)
		case "ip":
			if address, floats := mayFloat(value); floats {
				m.floating = append(m.floating, address)
			}
		case "socket":
			m.socket = value
		case "sockets":
			m.sockets = strings.Fields(value)
		case "kubelet_flags":
			for _, match := range kubeletFlag.FindAllStringSubmatch(value, -1) {
				m.kubeletFlags[match[1]] = match[2]
			}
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
