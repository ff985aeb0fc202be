package discover

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"orchd/engine/inventory"
	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/states/site"
)

// An etcdMembership is what is known of a host's place in etcd.
type etcdMembership int

const (
	outsider etcdMembership = iota
	member
	unsure
)

// assignRoles fills in the roles of a cluster's hosts, and which are spares.
func assignRoles(ctx context.Context, s *site.Site, findings []*finding) {
	inEtcd := guessMemberships(findings)

	// The site looks for etcd by role, and may go on reading these hosts: it gets copies.
	provisional := make([]*state.Host, len(findings))
	for i, f := range findings {
		h := *f.host
		h.Roles = f.roles(inEtcd[i])
		provisional[i] = &h
	}
	s.SetHosts(provisional)

	mayPass := func(err error) bool { return !errors.Is(err, state.ErrPermanent) }
	if membership, err := twice(ctx, mayPass, func() (*site.Membership, error) { return s.Membership(ctx) }); err == nil {
		correctMemberships(ctx, s, membership, findings, inEtcd)
	}
	noteRoles(findings, inEtcd)
}

// guessRoles fills in the roles without etcd's word, and reports true, where that word could not move a host
// to another group: etcd is on the control planes and nowhere else, and no group picks its hosts by it.
func guessRoles(findings []*finding, groups []inventory.Group) bool {
	inEtcd := guessMemberships(findings)
	for i, f := range findings {
		if inEtcd[i] == unsure || f.controlPlane() != (inEtcd[i] == member) {
			return false
		}
	}
	if slices.ContainsFunc(groups, func(g inventory.Group) bool { return !g.IsDefault() && mayTestEtcd.MatchString(g.Target.String()) }) {
		return false
	}
	noteRoles(findings, inEtcd)
	return true
}

// mayTestEtcd matches a target that names etcd, or that has a pattern for roles.
var mayTestEtcd = regexp.MustCompile(`etcd|P@roles|roles:\S*[*?\[]`)

func noteRoles(findings []*finding, inEtcd []etcdMembership) {
	for i, f := range findings {
		f.host.Roles = f.roles(inEtcd[i])
		if f.node == nil && f.returnsAs == "" && inEtcd[i] == outsider {
			f.host.Spare, f.host.MayBecome = true, f.declared
		}
	}
}

func (f *finding) roles(inEtcd etcdMembership) []string {
	var roles []string
	if f.controlPlane() {
		roles = append(roles, state.RoleControlPlane)
	}
	if inEtcd == member {
		roles = append(roles, state.RoleEtcd)
	}
	if (f.node != nil || f.returnsAs != "") && !f.controlPlane() {
		roles = append(roles, state.RoleWorker)
	}
	return roles
}

func (f *finding) controlPlane() bool {
	return f.node != nil && f.node.ControlPlane || f.returnsAs == state.RoleControlPlane
}

func (f *finding) hasManifest() bool { return f.report != nil && f.report.EtcdManifest }

// guessMemberships does without etcd's word, and errs toward the member.
func guessMemberships(findings []*finding) []etcdMembership {
	stacked := slices.ContainsFunc(findings, func(f *finding) bool { return f.controlPlane() && f.hasManifest() })
	external := !stacked && slices.ContainsFunc(findings, func(f *finding) bool { return f.controlPlane() && f.report != nil })

	inEtcd := make([]etcdMembership, len(findings))
	for i, f := range findings {
		declared := slices.Contains(f.declared, state.RoleEtcd)
		switch {
		case f.hasManifest(), f.controlPlane() && f.report == nil && !external, declared && !stacked:
			inEtcd[i] = member
		case f.node == nil && (declared || f.report == nil || !stacked):
			inEtcd[i] = unsure
		}
	}
	return inEtcd
}

// correctMemberships replaces the guesses by what the member list says.
func correctMemberships(ctx context.Context, s *site.Site, membership *site.Membership, findings []*finding, inEtcd []etcdMembership) {
	claimed := map[etcd.ID]bool{}
	var unmatched []int
	for i, f := range findings {
		found, err := f.match(ctx, s, membership)
		if errors.Is(err, etcd.ErrNotMember) {
			unmatched = append(unmatched, i)
			continue
		}
		inEtcd[i] = member // also with two matches, which the kinds report
		if err == nil {
			claimed[found.ID] = true
			f.host.Facts = overlay(f.host.Facts, map[string]string{site.PeerFact: strings.Join(found.PeerHosts(), " ")})
		}
	}
	if membership.Unconfirmed != nil {
		return // an old list shows who is a member, but not who is none
	}
	strays := slices.ContainsFunc(membership.Members, func(m etcd.Member) bool { return m.Started() && !claimed[m.ID] })
	for _, i := range unmatched {
		f := findings[i]
		// A member that matches no host may be on one that looks like a member, or whose addresses are unknown.
		mayOwnStray := strays && (f.hasManifest() || f.report == nil && (inEtcd[i] == member || f.node == nil))
		if !mayOwnStray {
			inEtcd[i] = outsider
		}
	}
}

// match finds the host's member. Its peer address need not be the one that orchd dials.
func (f *finding) match(ctx context.Context, s *site.Site, membership *site.Membership) (etcd.Member, error) {
	var addresses []string
	if f.node != nil {
		addresses = append(addresses, f.node.Address)
	}
	found, err := membership.Match(f.host, addresses...)
	if f.report == nil || !errors.Is(err, etcd.ErrNotMember) {
		return found, err
	}
	addresses = append(slices.Clone(f.report.Addresses), f.report.Facts["hostname"])
	if found, err = membership.Match(f.host, addresses...); !f.hasManifest() || !errors.Is(err, etcd.ErrNotMember) {
		return found, err
	}
	// An unreadable manifest gives no address, and leaves the host unmatched.
	peers, _ := s.ManifestPeers(ctx, f.host)
	return membership.Match(f.host, peers...)
}
