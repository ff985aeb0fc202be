// Package triage finds out over SSH alone what is wrong with a cluster, and which route mends it and loses least. It changes no host.
package triage

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/backupstate"
	"orchd/states/internal/etcddata"
	"orchd/states/site"
)

// A Question says what is known, and what is wanted.
type Question struct {
	// Known are the hosts with which to begin. The others are learnt from them.
	Known []*state.Host
	// Expected is the ID of the kubeconfig's cluster, if there is one.
	Expected                         string
	HasKubeconfig, KubeconfigExpired bool

	Fenced       []string
	HasFenceHook bool
	Backup       backupstate.Source
	// Restore asks to go back to the backup, whatever survives.
	Restore bool
	// Undoes is the rescue or restore to take back.
	Undoes string
}

// A survey is all that has been seen.
type survey struct {
	Question
	machines []*machine
	// lead has the newest data of the newest cluster. It is nil if no host has any.
	lead *machine
	// answering has the members on silent hosts that answer by way of another host.
	answering map[etcd.ID]bool
	// uncompared says that several members work, and yet their hashes could not be compared.
	uncompared bool
	// external is nil where etcd runs on the control planes.
	external *externalEtcd

	// backup is opened only if the route may need it.
	backup        *backupstate.Backup
	noBackup      error
	backupIsNamed bool
	newerSnapshot string
	// today is nil unless a restore is asked for, and all objects could be listed.
	today *etcddata.Objects
}

type externalEtcd struct {
	fault  error
	alarms []etcd.Alarm
}

// Diagnose fails only if ctx ends. It tells the site of the hosts.
func Diagnose(ctx context.Context, s *site.Site, q Question) (*Diagnosis, error) {
	v := &survey{Question: q, answering: map[etcd.ID]bool{}}
	v.examineAll(ctx, s, q.Known)
	if v.isBeyondJudging(ctx, s) {
		return v.leaveAlone(), ctx.Err()
	}
	if v.isExternal() {
		v.examineExternal(ctx, s)
	}
	if v.backupIsNamed = v.Backup.Path != ""; !v.backupIsNamed {
		v.Backup.Path, v.noBackup = backupstate.Default(s, v.cluster())
	}
	if v.noBackup == nil && v.Undoes == "" && (v.backupIsNamed || v.Restore || !v.hasQuorum() || slices.ContainsFunc(v.controlPlanes(), v.lacksFiles)) {
		v.openBackup(s)
	}
	if v.lead == nil && v.backup != nil && v.checkOrigin() == nil {
		v.examineAll(ctx, s, slices.Concat(v.backup.Hosts, hostsIn(v.backup.Data)))
	}
	if v.lead != nil {
		v.compareMembers(ctx)
	}
	diagnosis := v.plan()
	s.SetHosts(diagnosis.Hosts)
	return diagnosis, ctx.Err()
}

// examineAll goes on with the hosts of which it learns.
func (v *survey) examineAll(ctx context.Context, s *site.Site, hosts []*state.Host) {
	const concurrency = 64
	for fresh := v.merge(hosts); len(fresh) > 0; {
		var group errgroup.Group
		group.SetLimit(concurrency)
		for _, m := range fresh {
			group.Go(func() error {
				*m = *examine(ctx, s, m.Host)
				return nil
			})
		}
		_ = group.Wait() // each failure is in its machine
		v.dropAliases()
		if fresh, v.lead = nil, findLead(v.machines); v.lead != nil {
			fresh = v.merge(hostsIn(v.lead.member.data))
		}
	}
}

// hostsIn lists the Nodes, and then the members.
func hostsIn(data *etcddata.Contents) (hosts []*state.Host) {
	for _, raw := range data.Nodes() {
		node, role := kube.NodeOf(raw), state.RoleWorker
		if node.ControlPlane {
			role = state.RoleControlPlane
		}
		hosts = append(hosts, &state.Host{Name: node.Name, Address: node.Address, Roles: []string{role}, Node: true, Facts: map[string]string{AddressFact: node.Address}})
	}
	for _, entry := range data.Members {
		for _, address := range entry.PeerHosts()[:min(1, len(entry.PeerHosts()))] {
			hosts = append(hosts, &state.Host{Name: cmp.Or(entry.Name, address), Address: address, Roles: []string{state.RoleControlPlane}})
		}
	}
	return hosts
}

// merge returns the machines that are yet to be examined.
func (v *survey) merge(hosts []*state.Host) (fresh []*machine) {
	known := map[string]*machine{}
	index := func(m *machine) {
		for _, key := range []string{m.Address, m.Facts[AddressFact], m.nodeName(), m.Name} {
			known[key] = m
		}
		delete(known, "")
	}
	for _, m := range v.machines {
		index(m)
	}
	for _, h := range hosts {
		m := cmp.Or(known[h.Name], known[h.Address])
		switch {
		case m == nil:
			m = &machine{Host: h}
			v.machines, fresh = append(v.machines, m), append(fresh, m)
		case len(m.Roles) == 0 && len(h.Roles) > 0, m.silence != nil && m.Address == "" && h.Address != "":
			// A spare that has joined since, or a name that leads nowhere by itself.
			m.Roles, m.Address, m.Spare, m.MayBecome, m.Down, m.LoginError = h.Roles, cmp.Or(m.Address, h.Address), false, nil, "", ""
			if !slices.Contains(fresh, m) {
				fresh = append(fresh, m)
			}
		}
		if m.Node = m.Node || h.Node; h.Facts[AddressFact] != "" {
			m.note(AddressFact, h.Facts[AddressFact])
			m.note(NodeFact, h.Name)
		}
		index(m)
	}
	return fresh
}

// dropAliases leaves a machine that was reached under two names only the first.
func (v *survey) dropAliases() {
	first := map[string]*machine{}
	v.machines = slices.DeleteFunc(v.machines, func(m *machine) bool {
		key := m.boot + " " + m.nodeName()
		if m.boot == "" || first[key] == nil {
			first[key] = m
			return false
		}
		return true
	})
}

// findLead relies on each rebuild having a higher revision than all before it.
func findLead(machines []*machine) *machine {
	having := filter(machines, func(m *machine) bool { return m.member.hasCluster() })
	if len(having) == 0 {
		return nil
	}
	newest := slices.MaxFunc(having, func(a, b *machine) int { return cmp.Compare(a.member.data.Revision, b.member.data.Revision) })
	if i := slices.IndexFunc(having, func(m *machine) bool { return m.member.quorate && m.member.isKin(&newest.member) }); i >= 0 {
		return having[i]
	}
	return newest
}

func (v *survey) compareMembers(ctx context.Context) {
	lead := &v.lead.member
	var asking sync.WaitGroup
	if working := filter(v.machines, func(m *machine) bool { return m.member.quorate && m.member.hasCluster() && m.member.isKin(lead) }); len(working) > 1 {
		asking.Go(func() { v.uncompared = !compareData(ctx, working) })
	}
	var mu sync.Mutex
	for _, m := range v.machines {
		entry, listed := m.entryIn(lead.data.Members)
		if m.reached() || !listed || !entry.Started() || lead.access == nil {
			continue
		}
		asking.Go(func() {
			_ = lead.access.at(entry.ClientURLs).Talk(ctx, func(line etcd.Line) error { // else it is silent this way too
				mu.Lock()
				defer mu.Unlock()
				v.answering[line.Self] = true
				return nil
			})
		})
	}
	asking.Wait()
	if !v.Restore || lead.sealed {
		return
	}
	if today, err := lead.allObjects(ctx); err == nil {
		v.today = &today
	}
}

// isBeyondJudging reports whether etcd works and holds no Node, while the API lists control planes.
// Its objects are then not where orchd looks, and it must not pass for a cluster that has lost them.
func (v *survey) isBeyondJudging(ctx context.Context, s *site.Site) bool {
	planes := filter(v.controlPlanes(), (*machine).reached)
	client, noCluster := s.Kube()
	if noCluster != nil || !v.HasKubeconfig || len(planes) == 0 || slices.ContainsFunc(planes, func(m *machine) bool {
		return !m.member.quorate || m.member.sealed || m.member.data.HasNode(m.nodeName())
	}) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, quorumTimeout)
	defer cancel()
	nodes, _ := client.Nodes(ctx) // an API that does not answer lists none
	return slices.ContainsFunc(nodes, func(node kube.Node) bool { return node.ControlPlane })
}

func (v *survey) leaveAlone() *Diagnosis {
	d := &Diagnosis{Cluster: v.cluster(), Works: true, Findings: []string{"The API lists Nodes that are not in the etcd on the control planes, so orchd judges no further."}}
	for _, m := range v.machines {
		d.Hosts = append(d.Hosts, m.Host)
	}
	if v.Restore || v.Undoes != "" {
		d.Refusals = []string{"To replace that etcd's data would not take the cluster back."}
	}
	return d
}

// isExternal reports whether the API servers use an etcd that is no static pod.
func (v *survey) isExternal() bool {
	stacked, external := false, false
	for _, m := range v.controlPlanes() {
		server := m.pods[layout.APIServer]
		stacked = stacked || m.pods[layout.Etcd].present
		external = external || server.fault == nil && (server.Flags["etcd-servers"] != "https://127.0.0.1:2379" || slices.Contains(m.units, layout.Etcd))
	}
	return external && !stacked
}

func (v *survey) examineExternal(ctx context.Context, s *site.Site) {
	ctx, cancel := context.WithTimeout(ctx, talkTimeout)
	defer cancel()
	var gateways []*state.Host
	for _, m := range filter(v.controlPlanes(), (*machine).reached) {
		gateways = append(gateways, &state.Host{Name: m.Name, Address: m.Address, Up: true, Roles: []string{state.RoleControlPlane}})
	}
	s.SetHosts(gateways)
	v.lead, v.external = nil, &externalEtcd{}
	membership, err := s.Membership(ctx)
	if err != nil {
		v.external.fault = err
	} else if leader, found := membership.Member(membership.Leader); found {
		v.external.alarms, v.external.fault = membership.Cluster.Alarms(ctx, leader)
	} else {
		v.external.fault = membership.Unconfirmed
	}
}

func (v *survey) openBackup(s *site.Site) {
	scratch, err := backupstate.Scratch(s.StateDir())
	if v.noBackup = err; err != nil {
		return
	}
	defer os.RemoveAll(scratch)
	if path, err := filepath.Abs(v.Backup.Path); err == nil {
		v.Backup.Path = path
	}
	if v.backup, v.noBackup = v.Backup.Open(filepath.Join(scratch, "db"), v.prefix()); v.noBackup == nil {
		v.newerSnapshot = backupstate.SnapshotAfter(s, v.backup.Taken)
	}
}

func (v *survey) prefix() (prefix string) {
	for _, m := range v.machines {
		prefix = cmp.Or(prefix, m.prefix())
	}
	return prefix
}

// checkOrigin refuses the backup of another cluster.
func (v *survey) checkOrigin() error {
	ours, theirs := v.cluster(), v.backup.Cluster()
	if ours == "" || ours == theirs {
		return nil
	}
	if theirs != "" {
		return errors.New(v.backup.Path + " is of another cluster: its CA is not this one's")
	}
	// Its ConfigMaps are encrypted.
	if !slices.ContainsFunc(v.controlPlanes(), func(m *machine) bool { return v.backup.Data.HasNode(m.nodeName()) }) {
		return errors.New(v.backup.Path + " is of another cluster: none of the control planes is a Node in it")
	}
	return nil
}

// cluster goes by the control planes' CA, and by the kubeconfig's only where they have none.
func (v *survey) cluster() string {
	for _, m := range v.controlPlanes() {
		if id := m.cluster(); id != "" {
			return id
		}
	}
	return v.Expected
}

func (v *survey) hasQuorum() bool {
	if v.external != nil {
		return v.external.fault == nil
	}
	return v.lead != nil && v.lead.member.quorate
}

func (v *survey) controlPlanes() []*machine { return filter(v.machines, (*machine).isControlPlane) }

func (v *survey) pods() []string {
	if v.external != nil {
		return Pods[1:]
	}
	return Pods
}

// lacksFiles reports whether a control plane needs some before it can start.
func (v *survey) lacksFiles(m *machine) bool {
	return m.reached() && (m.isBare() || slices.ContainsFunc(v.pods(), func(name string) bool { return m.pods[name].fault != nil }))
}

func filter(machines []*machine, keep func(*machine) bool) []*machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return !keep(m) })
}
