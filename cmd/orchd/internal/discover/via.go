package discover

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/states/site"
)

// membersTimeout bounds the wait for etcd's list of members.
const membersTimeout = 20 * time.Second

// Via adds the control plane via to the known hosts, and the others that its etcd member knows.
// Where that member does not answer it goes by its manifest, which names only those that had joined before it.
func Via(ctx context.Context, s *site.Site, via string, known []*state.Host, warn func(string)) ([]*state.Host, error) {
	first := findHost(known, via, via)
	isNew := first == nil
	if isNew {
		first = &state.Host{Name: via, Address: via}
	}
	manifests, err := host.ReadFiles(ctx, s.SSH(first), layout.EtcdManifest, layout.APIServerManifest)
	if err != nil {
		return nil, err
	}
	if len(manifests[0]) == 0 && len(manifests[1]) == 0 {
		return nil, fmt.Errorf("it is no control plane: it has neither %s nor %s", layout.EtcdManifest, layout.APIServerManifest)
	}
	flags, err := kubeadm.PodFlags(manifests[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", layout.EtcdManifest, err)
	}
	own := flags["name"]
	if _, notAnAddress := netip.ParseAddr(via); isNew && own != "" {
		// The host may be known by its own name. A name that was typed is kept otherwise, since the SSH config may need it.
		if same := findHost(known, own, ""); same != nil {
			first, isNew = same, false
		} else if notAnAddress == nil {
			first.Name = own
		}
	}
	if isNew {
		known = append(known, first)
	}
	if len(manifests[0]) == 0 {
		giveRoles(first, state.RoleControlPlane)
		warn(via + " runs no etcd member, so no other control plane can be learnt from it; list them under hosts in the config")
		return known, nil
	}
	giveRoles(first, state.RoleControlPlane, state.RoleEtcd)
	peers, err := listMembers(ctx, s, *first)
	if err != nil {
		warn(fmt.Sprintf("etcd on %s gave no list of members, and its manifest lacks any that joined after it: %v", via, err))
		peers = parseInitialCluster(flags["initial-cluster"])
	}
	for name, address := range peers {
		if name == own || name == first.Name {
			continue
		}
		peer := findHost(known, name, address)
		if peer == nil {
			peer = &state.Host{Name: name, Address: address}
			known = append(known, peer)
		}
		giveRoles(peer, state.RoleControlPlane, state.RoleEtcd)
	}
	sortByName(known)
	return known, nil
}

// listMembers maps the names of etcd's members to their peer addresses. It needs no quorum.
func listMembers(ctx context.Context, s *site.Site, via state.Host) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, membersTimeout)
	defer cancel()
	via.Up = true // It has just answered.
	s.SetHosts([]*state.Host{&via})
	membership, err := s.Membership(ctx)
	if err != nil {
		return nil, err
	}
	peers := map[string]string{}
	for _, member := range membership.Members {
		if addresses := member.PeerHosts(); member.Started() && len(addresses) > 0 {
			peers[member.Name] = addresses[0]
		}
	}
	return peers, nil
}

// parseInitialCluster reads etcd's flag of the form name=URL,name=URL.
func parseInitialCluster(flag string) map[string]string {
	peers := map[string]string{}
	for entry := range strings.SplitSeq(flag, ",") {
		name, url, found := strings.Cut(entry, "=")
		if addresses := etcd.URLHosts([]string{url}); found && len(addresses) > 0 {
			peers[name] = addresses[0]
		}
	}
	return peers
}

func findHost(hosts []*state.Host, name, address string) *state.Host {
	i := slices.IndexFunc(hosts, func(h *state.Host) bool { return h.Name == name })
	if i < 0 && address != "" {
		i = slices.IndexFunc(hosts, func(h *state.Host) bool { return h.Address == address })
	}
	if i < 0 {
		return nil
	}
	return hosts[i]
}

func giveRoles(h *state.Host, roles ...string) { h.Roles, h.Spare, h.MayBecome = roles, false, nil }
