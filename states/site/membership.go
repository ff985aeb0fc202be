package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
)

// PeerFact is the fact in which discovery notes the peer addresses of a host's member, with spaces between.
const PeerFact = "etcd_peer"

const resolveTimeout = 2 * time.Second

// Membership is etcd's member list at one moment, laid over the inventory.
type Membership struct {
	etcd.Roster
	Cluster *etcd.Cluster

	hosts   []*state.Host
	resolve func(name string) []string
}

// Membership asks etcd for its members. The answer may be unconfirmed.
func (s *Site) Membership(ctx context.Context) (*Membership, error) {
	cluster, err := s.Etcd(ctx)
	if err != nil {
		return nil, err
	}
	roster, err := cluster.Roster(ctx)
	if err != nil {
		return nil, err
	}
	return &Membership{roster, cluster, s.inventory(), s.resolve}, nil
}

// MayBeMember reports, without I/O, whether it takes etcd to tell if h is a member.
func (s *Site) MayBeMember(h *state.Host) bool { return mayRunEtcd(h) && s.RequireEtcd() == nil }

// mayRunEtcd rules out plain workers. A host that was no Node may have joined since discovery.
func mayRunEtcd(h *state.Host) bool {
	return h.HasRole(state.RoleEtcd) || h.HasRole(state.RoleControlPlane) || !h.Node
}

func knownAddresses(h *state.Host) []string {
	return append(strings.Fields(h.Facts[PeerFact]), h.Name, h.Address)
}

// Match returns the member whose peer address is one of h's, or one of more; else etcd.ErrNotMember.
func (m *Membership) Match(h *state.Host, more ...string) (etcd.Member, error) {
	return m.Find(slices.Concat(knownAddresses(h), more, m.resolve(cmp.Or(h.Address, h.Name))), m.resolve)
}

// Of returns h's member. It returns etcd.ErrNotMember only if it is sure: a host that should be
// a member, was never matched, and may be one of the members that match no host gets another error.
func (m *Membership) Of(h *state.Host) (etcd.Member, error) {
	member, err := m.Match(h)
	switch {
	case err == nil:
		return member, nil
	case !errors.Is(err, etcd.ErrNotMember):
		return member, state.Permanent(fmt.Errorf("%s: %w", h.Name, err))
	case !h.HasRole(state.RoleEtcd):
		return member, err
	case m.Unconfirmed != nil:
		return member, m.Unconfirmed
	case h.Facts[PeerFact] != "":
		return member, err
	}
	for _, stray := range m.Members {
		if stray.Started() && m.hostOf(stray) == nil {
			return member, state.Permanent(fmt.Errorf(
				"%s should be an etcd member, but no peer URL has its address %s, while member %s at %s matches no host; give its host that `address` in the config",
				h.Name, cmp.Or(h.Address, h.Name), stray, strings.Join(stray.PeerURLs, ",")))
		}
	}
	return member, err
}

func (m *Membership) hostOf(member etcd.Member) *state.Host {
	for _, h := range m.hosts {
		if !mayRunEtcd(h) {
			continue
		}
		if match, err := m.Match(h); err == nil && match.ID == member.ID {
			return h
		}
	}
	return nil
}

// Describe names each faulty member, its host and its fault.
func (m *Membership) Describe(faults ...etcd.Fault) string {
	texts := make([]string, len(faults))
	for i, fault := range faults {
		where := ""
		if h := m.hostOf(fault.Member); h != nil {
			where = " on " + h.Name
		}
		texts[i] = fmt.Sprintf("etcd member %s%s is not healthy: %v", fault.Member, where, fault.Err)
	}
	return strings.Join(texts, "; ")
}

// resolve returns the addresses of a name. Failures are remembered too: names that only the hosts
// can resolve are common, and polling must not wait for DNS each time.
func (s *Site) resolve(name string) []string {
	if _, err := netip.ParseAddr(name); err == nil {
		return nil
	}
	if known, ok := s.resolved.Load(name); ok {
		addresses, _ := known.([]string)
		return addresses
	}
	ctx, cancel := context.WithTimeout(context.Background(), resolveTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupHost(ctx, name)
	s.resolved.Store(name, addresses)
	return addresses
}
