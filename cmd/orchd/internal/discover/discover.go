// Package discover finds out what the hosts are and how they stand. It changes nothing.
package discover

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"orchd/engine/inventory"
	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/site"
)

// Options say what to look for.
type Options struct {
	// Configured are the hosts in the config: name, address, labels, zone, and the declared roles in Roles.
	Configured []state.Host
	// Recall names hosts to look for even though orchd has removed them.
	Recall []string
	// Packages makes pending packages a reason for an update.
	Packages bool
	Groups   []inventory.Group
	Wanted   Wanted
	// GroupsOnly says that the roles matter only as far as they decide the groups, so etcd is asked only if they could.
	GroupsOnly bool
	// Audit, if set, is filled in. It needs the API.
	Audit *Audit
	// Warn, if set, is told of what is passed over, and of updates that are held back.
	Warn func(message string)
}

// A finding is all that is known of one host.
type finding struct {
	host      *state.Host
	declared  []string
	returnsAs string       // the role that a half-recreated host had
	node      *kube.Node   // nil unless the host is a Node
	report    *host.Report // nil if the host could not be inspected
	failure   error        // why it could not
	goal      Goal
	history   *history // nil where no cluster keeps one
	now       time.Time
	printed   [parts]string // by an Audit's scripts
	drift     []string      // only where that makes a host stale
}

// Hosts returns the Nodes and the configured hosts, as inventory.Arrange leaves them,
// and tells the site of them. It fails if the Nodes cannot be listed, but not for a host or etcd.
func Hosts(ctx context.Context, s *site.Site, options Options) ([]*state.Host, error) {
	findings := merge(options.Configured, nil)
	client, noCluster := s.Kube()
	if noCluster == nil {
		nodes, err := client.Nodes(ctx)
		if err != nil {
			return nil, err
		}
		if findings, err = noteDepartures(ctx, client, merge(options.Configured, nodes), options); err != nil {
			return nil, err
		}
	}
	inspectAll(ctx, findings, inspector(s, options))
	local := host.LocalBootID()
	for _, f := range findings {
		f.noteCondition(local)
		f.passOnWarnings(options.Warn)
	}
	if noCluster == nil && !options.GroupsOnly {
		noteVersions(ctx, client, findings)
	}
	if noCluster != nil {
		for _, f := range findings {
			f.host.Roles = f.declared
		}
	} else if !options.GroupsOnly || !guessRoles(findings, options.Groups) {
		assignRoles(ctx, s, findings)
	}
	noteAliases(findings)
	hosts := hostsOf(findings)
	inventory.Arrange(hosts, options.Groups)
	judge(ctx, s, findings, options)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.SetHosts(hosts)
	return hosts, nil
}

// judge fills in which hosts need an update. They must be in their groups.
func judge(ctx context.Context, s *site.Site, findings []*finding, options Options) {
	now, wanted := time.Now(), options.Wanted
	for _, f := range findings {
		f.goal, f.now = wanted[f.host.Group], now
	}
	excludePins(ctx, s, findings, len(wanted.commonPins()))
	if client, err := s.Kube(); err == nil {
		readHistories(ctx, client, findings)
	}
	options.Audit.judge(ctx, s, findings)
	for _, f := range findings {
		f.noteReasons()
	}
}

// Offline returns the configured hosts as they are declared, sorted by name. It contacts nothing.
func Offline(configured []state.Host) []*state.Host {
	findings := merge(configured, nil)
	for _, f := range findings {
		f.host.Roles = f.declared
	}
	return hostsOf(findings)
}

// Listed returns the Nodes and the configured hosts, with no more than it takes to reach them.
func Listed(configured []state.Host, nodes []kube.Node) []*state.Host {
	return hostsOf(merge(configured, nodes))
}

// merge lays the config over the Nodes. It leaves the roles empty.
func merge(configured []state.Host, nodes []kube.Node) []*finding {
	byName := make(map[string]*finding, len(nodes)+len(configured))
	for i, node := range nodes {
		byName[node.Name] = &finding{node: &nodes[i], host: &state.Host{
			Name: node.Name, Address: node.Address, Zone: node.Zone, Labels: node.Labels, Node: true, Created: node.Created,
			MigrationDue: node.MigrationDue(), Recreating: node.Recreating(),
		}}
	}
	for _, c := range configured {
		f := byName[c.Name]
		if f == nil {
			f = &finding{host: &state.Host{Name: c.Name}}
			byName[c.Name] = f
		}
		f.declared = slices.Clone(c.Roles)
		f.host.Address = cmp.Or(c.Address, f.host.Address)
		f.host.Zone = cmp.Or(c.Zone, f.host.Zone)
		f.host.Labels = overlay(f.host.Labels, c.Labels)
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *finding) int { return cmp.Compare(a.host.Name, b.host.Name) })
}

// overlay modifies neither map.
func overlay(base, over map[string]string) map[string]string {
	if len(over) == 0 {
		return base
	}
	both := make(map[string]string, len(base)+len(over))
	maps.Copy(both, base)
	maps.Copy(both, over)
	return both
}

func hostsOf(findings []*finding) []*state.Host {
	hosts := make([]*state.Host, len(findings))
	for i, f := range findings {
		hosts[i] = f.host
	}
	return hosts
}
