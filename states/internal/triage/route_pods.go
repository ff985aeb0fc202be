package triage

import (
	"slices"
	"strings"

	"orchd/modules/kubeadm/layout"
)

// routePods adds what brings the control plane up once etcd's data is in order, and the proof of it.
func (p *planner) routePods() {
	planes := filter(p.controlPlanes(), func(m *machine) bool { return m.usable() && !m.gets(Retire) })
	ready := filter(p.controlPlanes(), func(m *machine) bool { return m.pods[layout.APIServer].healthy })
	p.Works = p.hasQuorum() && len(ready) > 0
	if p.Undoes != "" && len(p.getting(Found)) == 0 {
		return
	}
	p.furnish(filter(planes, p.lacksFiles), planes)
	unwell := false
	for _, name := range p.pods() {
		p.findEach(planes, func(m *machine) string {
			trouble := m.trouble(name)
			unwell = unwell || trouble != ""
			if m.isBare() || !p.hasQuorum() && name != layout.Etcd && m.pods[name].fault == nil {
				return "" // That follows from the rest.
			}
			return trouble
		})
	}
	isBroken := func(name string) bool {
		return slices.ContainsFunc(planes, func(m *machine) bool {
			return m.pods[name].present && (m.pods[name].fault != nil || !m.pods[name].running && !m.gets(Start) && !m.gets(Renew) && !m.gets(Halt))
		})
	}
	if (p.hasQuorum() && slices.ContainsFunc(p.pods(), isBroken)) || len(p.getting(Halt)) == 0 && p.external == nil && isBroken(layout.Etcd) {
		p.lose("If a manifest has to be replaced, the edits that only it has.")
	}
	if asked := filter(planes, func(m *machine) bool { return m.endpoint != "" }); p.Works && len(asked) > 0 && len(p.getting(Start)) == 0 &&
		!slices.ContainsFunc(asked, func(m *machine) bool { return !m.endpointDown }) {
		p.find("The API servers work, but no control plane reaches them at %s: the balancer is down, or its name or address leads nowhere.", asked[0].endpoint)
		if p.byHand++; !p.Restore {
			p.refuse("orchd cannot mend the balancer, and touches no data. See to it by hand, and run this again.")
		}
	}
	touched := filter(p.machines, func(m *machine) bool { return len(m.Remedies) > 0 })
	if unwell || slices.ContainsFunc(touched, (*machine).isControlPlane) {
		give(planes, Mend)
		touched = p.machines
	}
	give(filter(touched, func(m *machine) bool { return m.usable() && !m.gets(Retire) && (m.gets(Mend) || m.Node && !m.isBare()) }), Prove)
	if p.KubeconfigExpired {
		p.find("This machine's kubeconfig has expired.")
	}
	if p.KubeconfigExpired || len(touched) > 0 && !p.HasKubeconfig || slices.ContainsFunc(p.getting(Renew), func(m *machine) bool { return m.isControlPlane() && !m.isBare() }) {
		give(planes[:min(1, len(planes))], Kubeconfig)
	}
}

func (m *machine) trouble(name string) string {
	switch process := m.pods[name]; {
	case process.fault != nil:
		return process.fault.Error()
	case name == layout.Etcd && m.member.quorate, name != layout.Etcd && process.healthy:
		return ""
	case process.running && name == layout.Etcd && process.words == "":
		return "etcd runs, but is in no quorum"
	case process.running && process.words == "":
		return name + " runs, but is not healthy"
	default:
		return strings.TrimSuffix(name+" does not run: "+process.words, ": ")
	}
}

func (p *planner) furnish(lacking, planes []*machine) {
	donors := filter(planes, func(m *machine) bool { return !p.lacksFiles(m) })
	hasFiles := p.backup != nil && len(p.backup.Files) > 0 && p.checkOrigin() == nil
	p.findEach(lacking, func(m *machine) string {
		if m.give(Furnish); len(donors) > 0 {
			m.note(DonorFact, donors[0].Name)
		}
		if !m.isBare() {
			return ""
		}
		m.note(BareFact, "true")
		m.give(Renew)
		if !m.gets(Replace) {
			m.give(Start)
		}
		if len(donors) == 0 && !hasFiles && len(p.Refusals) == 0 {
			p.refuse("%s needs the cluster's keys, which no other host has whole. It takes a backup, and not a bare snapshot: name one with backup=FILE.", m.Name)
		}
		return "the cluster's CA or the kubelet's credentials are gone, as on a rebuilt host"
	})
}
