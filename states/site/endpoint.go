package site

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
)

// An Endpoint is where the kubelets reach the API.
type Endpoint struct {
	server, name string
	// resolved has the name's addresses, by the Node that gave them.
	resolved map[string][]string
	// internal has each Node's address, which may not be the one that orchd dials.
	internal map[string]string
}

// Endpoint resolves a host:port as the Nodes do. Two are asked, since a host's word on itself does not count:
// its /etc/hosts may well send it to its own API server.
func (s *Site) Endpoint(ctx context.Context, call *state.Call, server string, nodes []kube.Node) Endpoint {
	const witnesses, mostTries = 2, 4
	e := Endpoint{server: server, name: server, resolved: map[string][]string{}, internal: map[string]string{}}
	if name, _, err := net.SplitHostPort(server); err == nil {
		e.name = name
	}
	for _, node := range nodes {
		e.internal[node.Name] = node.Address
	}
	if _, err := netip.ParseAddr(e.name); err == nil {
		return e
	}
	asked := slices.DeleteFunc(slices.Clone(call.Run.Hosts), func(h *state.Host) bool {
		return !h.Node || !h.Up || h.LoginError != "" || h.Recreating
	})
	slices.SortStableFunc(asked, func(a, b *state.Host) int { return cmp.Compare(witnessRank(a), witnessRank(b)) })
	for _, h := range asked[:min(len(asked), mostTries)] {
		if addresses, err := host.Resolve(ctx, s.SSH(h), e.name); err == nil {
			e.resolved[h.Name] = addresses
		}
		if len(e.resolved) == witnesses {
			break
		}
	}
	if len(e.resolved) == 0 {
		call.Warn("no Node could resolve %s, so orchd cannot tell whether the API is reached through one host alone", e.name)
	}
	return e
}

func witnessRank(h *state.Host) int {
	if h.HasRole(state.RoleControlPlane) {
		return 1
	}
	return 0
}

// CheckOutlives fails if the endpoint leads to that host and no other.
func (e Endpoint) CheckOutlives(h *state.Host) error {
	foreign := func(address string) bool {
		return address != h.Name && address != h.Address && address != e.internal[h.Name]
	}
	itself := !foreign(e.name)
	for witness, addresses := range e.resolved {
		itself = itself || witness != h.Name && !slices.ContainsFunc(addresses, foreign)
	}
	if itself {
		return state.Permanent(fmt.Errorf(
			"the kubelets reach the API at %s, which is %s itself: first give the cluster a controlPlaneEndpoint that outlives it", e.server, h.Name))
	}
	return nil
}
