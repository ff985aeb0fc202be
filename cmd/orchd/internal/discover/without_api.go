package discover

import (
	"cmp"
	"context"
	"slices"

	"orchd/engine/inventory"
	"orchd/engine/state"
	"orchd/engine/store"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/site"
)

// Known lays the config over the hosts of an earlier discovery. It contacts nothing, and says nothing of how they stand.
// Without a discovery, the roles are those that the config declares. With one, a host that it lacks is a spare.
func Known(remembered []store.KnownHost, configured []state.Host) []*state.Host {
	hosts := Offline(configured)
	if len(remembered) == 0 {
		return hosts
	}
	byName := map[string]*state.Host{}
	for _, h := range hosts {
		h.Spare, h.MayBecome, h.Roles = true, h.Roles, nil
		byName[h.Name] = h
	}
	for _, was := range remembered {
		h := byName[was.Name]
		if h == nil {
			h = &state.Host{Name: was.Name}
			hosts = append(hosts, h)
		}
		h.Spare, h.MayBecome, h.Roles, h.Node = false, nil, was.Roles, was.Node
		h.Address, h.Zone, h.Labels = cmp.Or(h.Address, was.Address), cmp.Or(h.Zone, was.Zone), overlay(was.Labels, h.Labels)
	}
	sortByName(hosts)
	return hosts
}

// OverSSH fills in how the known hosts stand now, sorts them into their groups, and tells the site of them.
// Without the API, nobody can tell whether a Node is Ready, cordoned or in need of an update.
func OverSSH(ctx context.Context, s *site.Site, hosts []*state.Host, options Options) error {
	findings := make([]*finding, len(hosts))
	for i, h := range hosts {
		findings[i] = &finding{host: h}
	}
	inspectAll(ctx, findings, inspector(s, options))
	local := host.LocalBootID()
	for _, f := range findings {
		f.noteCondition(local)
		f.host.UpdateUnknown = "the API was not asked"
		if f.controlPlaneWithEtcd() && !f.host.HasRole(state.RoleEtcd) {
			f.host.Roles = append(slices.Clip(f.host.Roles), state.RoleEtcd)
		}
	}
	noteAliases(findings)
	inventory.Arrange(hosts, options.Groups)
	s.SetHosts(hosts)
	return ctx.Err()
}

// NoteMaintenance marks the hosts whose Nodes are in it.
func NoteMaintenance(hosts []*state.Host, nodes []kube.Node) {
	for _, node := range nodes {
		if mark := node.Maintenance(); mark != nil {
			if i := slices.IndexFunc(hosts, func(h *state.Host) bool { return h.Name == node.Name }); i >= 0 {
				hosts[i].Maintenance, hosts[i].Down = mark.String(), inMaintenance
			}
		}
	}
}

const inMaintenance = "in maintenance"

func (f *finding) controlPlaneWithEtcd() bool {
	return f.host.HasRole(state.RoleControlPlane) && f.hasManifest()
}

func sortByName(hosts []*state.Host) {
	slices.SortFunc(hosts, func(a, b *state.Host) int { return cmp.Compare(a.Name, b.Name) })
}

// WithRoles is Listed, with the roles that the Nodes' labels or else the config give.
func WithRoles(configured []state.Host, nodes []kube.Node) []*state.Host {
	findings := merge(configured, nodes)
	for _, f := range findings {
		if f.host.Roles = f.roles(outsider); len(nodes) == 0 {
			f.host.Roles = f.declared
		}
	}
	return hostsOf(findings)
}

// Find returns the host with that name or address, or nil.
func Find(hosts []*state.Host, nameOrAddress string) *state.Host {
	return findHost(hosts, nameOrAddress, nameOrAddress)
}
