package kubeadm

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"orchd/modules/host"
)

// mayFloat reports whether a line of `ip -o address` looks like an address that keepalived, kube-vip or IPVS has lent
// to the machine, or like one that will expire. On some clouds a machine's own looks so too.
func mayFloat(line string) (address string, floats bool) {
	words := strings.Fields(line)
	if len(words) < 4 {
		return "", false
	}
	prefix, err := netip.ParsePrefix(words[3])
	flagged := slices.ContainsFunc(words, func(word string) bool { return word == "secondary" || word == "temporary" || word == "deprecated" })
	return prefix.Addr().String(), err == nil && (prefix.IsSingleIP() || flagged)
}

// EndpointAddresses returns the addresses of the cluster's endpoint, as a Node resolves it.
// Whichever machine holds one of them holds it only for the time being.
func (s *Setup) EndpointAddresses(ctx context.Context, node host.Runner) []string {
	name, _, err := net.SplitHostPort(s.Server)
	if err != nil {
		name = s.Server
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return []string{name}
	}
	addresses, _ := host.Resolve(ctx, node, name) // kubeadm says so if the name leads nowhere
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	// Several of one family are a round robin over the control planes' own, among which may be the spare's.
	if len(addresses) > 2 || len(addresses) == 2 && strings.Contains(addresses[0], ":") == strings.Contains(addresses[1], ":") {
		return nil
	}
	return addresses
}

// ownAddress is nearestAddress without the virtual addresses.
func (m Machine) ownAddress(other string, virtual []string) string {
	for _, unwanted := range [][]string{slices.Concat(virtual, m.floating), virtual} {
		own := slices.DeleteFunc(slices.Clone(m.Addresses), func(address string) bool { return slices.Contains(unwanted, address) })
		if address := (Machine{Addresses: own}).nearestAddress(other); address != "" {
			return address
		}
	}
	return ""
}
