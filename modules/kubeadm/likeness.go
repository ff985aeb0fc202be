package kubeadm

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
)

const nodeIPFlag = "node-ip"

var kubeletServer = regexp.MustCompile(`(?m)^kubelet_server=\s*"?server"?: *["']?https://([^\s"',/]+)`)

// A Likeness is what a spare needs so that its kubelet is set up like those of some Nodes.
type Likeness struct {
	// NodeIP is the spare's own value for --node-ip, if it needs one.
	NodeIP string
	// Flags names those that the Nodes' kubelets have, and that the spare's would lack.
	Flags []string
}

// KubeletLike compares the spare with what all the models have. virtual are addresses that the spare only holds for now.
func (m Machine) KubeletLike(models []Peer, virtual []string) (l Likeness) {
	if len(models) == 0 {
		return l
	}
	flags := models[0].kubeletFlags
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		lacks := func(other Machine) bool { _, has := other.kubeletFlags[name]; return !has }
		if name == socketFlag || slices.Contains(lastingFlags, name) || !lacks(m) || slices.ContainsFunc(models, func(p Peer) bool { return lacks(p.Machine) }) {
			continue
		}
		if name == nodeIPFlag {
			if l.NodeIP = m.nodeIPLike(flags[name], virtual); l.NodeIP != "" {
				continue
			}
		}
		l.Flags = append(l.Flags, name)
	}
	return l
}

// nodeIPLike returns the machine's address on the network of each of another's, or "" if it lacks one.
func (m Machine) nodeIPLike(other string, virtual []string) string {
	addresses := strings.Split(other, ",")
	for i, text := range addresses {
		if address, err := netip.ParseAddr(text); err == nil && address.IsUnspecified() {
			continue // it only chooses the family
		}
		if addresses[i] = m.ownAddress(text, virtual); addresses[i] == "" {
			return ""
		}
	}
	return strings.Join(addresses, ",")
}

// ChooseSocket returns the runtime's socket for a join: the spare's own setting, or else the first that one of the
// models uses and the spare has. It is empty where kubeadm can find it alone, and an error where kubeadm could not.
func ChooseSocket(ctx context.Context, spare Peer, models []Peer) (string, error) {
	for _, peer := range slices.Concat([]Peer{spare}, models) {
		if peer.socket == "" {
			continue
		}
		if found, err := host.Exists(ctx, spare, strings.TrimPrefix(peer.socket, "unix://")); found || err != nil {
			return peer.socket, err
		}
	}
	if len(spare.sockets) > 1 {
		return "", fmt.Errorf("it has the runtime sockets %s, and no Node shows which to take: name one with --%s in KUBELET_EXTRA_ARGS in /etc/default/kubelet",
			strings.Join(spare.sockets, " and "), socketFlag)
	}
	return "", nil
}

// WorkerGaps compares what all the workers have with what a join would make of the spare.
func (s *Setup) WorkerGaps(models []Peer, spare Peer) (gaps []Gap) {
	for i, model := range models {
		own := slices.Concat(staticPodGaps(model, spare), s.ProxyGaps(model))
		if i == 0 {
			gaps = own
		}
		gaps = slices.DeleteFunc(gaps, func(gap Gap) bool {
			return !slices.ContainsFunc(own, func(other Gap) bool { return other.Path == gap.Path })
		})
	}
	return gaps
}

// ProxyGaps has one gap if a worker reaches the API through a proxy of its own, of which kubeadm knows nothing.
func (s *Setup) ProxyGaps(model Peer) []Gap {
	if model.ControlPlane() || !onLoopback(model.server) || onLoopback(s.Server) {
		return nil
	}
	return []Gap{{Path: layout.KubeletKubeconfig, Problem: fmt.Sprintf(
		"%s on %s names a local proxy, %s, but a new one would name %s: add nodes with the tool that set this up, such as Kubespray, or see to the proxy in the join's hooks",
		layout.KubeletKubeconfig, model.Name, model.server, s.Server)}}
}

func onLoopback(server string) bool {
	name, _, _ := net.SplitHostPort(server) // one without a port is no local proxy
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
