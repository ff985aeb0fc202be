package triage

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"orchd/modules/abridge"
	"orchd/modules/kube"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/etcddata"
)

// mostSkew is less than the time by which kubeadm backdates a certificate.
const mostSkew = 2 * time.Minute

// usable reports whether the route may work on the host.
func (m *machine) usable() bool { return m.Down == "" }

// objects are today's, or else the backup's. They are nil if neither can be read.
func (p *planner) objects() *etcddata.Objects {
	switch {
	case p.lead != nil && !p.lead.member.sealed:
		return &p.lead.member.data.Objects
	case p.lead == nil && p.backup != nil && p.checkOrigin() == nil:
		return &p.backup.Data.Objects
	}
	return nil
}

// judgeHosts finds what is wrong with each host by itself, and marks as Down those that the route must pass by.
func (p *planner) judgeHosts() {
	p.machines = filter(p.machines, func(m *machine) bool { return m.isControlPlane() || len(m.Roles) > 0 })
	p.noteNodes()
	p.findEach(p.machines, func(m *machine) string {
		if m.reached() || m.Maintenance != "" {
			return ""
		}
		return "no answer over SSH (" + m.Down + ")"
	})
	for _, name := range p.Fenced {
		if i := slices.IndexFunc(p.machines, func(m *machine) bool { return m.Name == name }); i < 0 {
			p.refuse("fenced= names %s, which is no host of this cluster. Its control planes are %s.", name, list(p.controlPlanes()))
		} else if p.machines[i].reached() || p.answersByDetour(p.machines[i]) {
			p.refuse("fenced= says that %s is off, but it answers. Switch it off, or leave it out.", name)
		}
	}
	planes := filter(p.controlPlanes(), (*machine).reached)
	if len(planes) == 0 {
		p.refuse("No control plane answers over SSH, so nothing is known of the cluster, which may well work. " +
			"See to this machine's network and login, or name a control plane with --via HOST.")
		return
	}
	if others := filter(planes, func(m *machine) bool { return m.cluster() != "" && m.cluster() != p.cluster() }); len(others) > 0 {
		p.refuse("The control planes have different CAs, so these belong to another cluster: %s.", list(others))
	}
	reached := filter(p.machines, (*machine).usable)
	if !slices.ContainsFunc(reached, func(m *machine) bool { return m.skew.Abs() <= mostSkew }) {
		p.find("No host agrees with this machine's clock, so that may be the wrong one.")
	}
	p.findEach(reached, func(m *machine) string {
		if m.Down = p.obstacle(m); m.Down != "" {
			p.byHand++
		}
		return m.Down
	})
	p.judgeUnits(reached)
	p.judgeCertificates(filter(p.machines, (*machine).usable))
}

// noteNodes leaves alone what an operator has taken out of service, unless the quorum needs it.
func (p *planner) noteNodes() {
	objects := p.objects()
	if objects == nil {
		return
	}
	nodes := map[string]kube.Node{}
	for _, raw := range objects.Nodes() {
		nodes[raw.Name] = kube.NodeOf(raw)
	}
	for _, m := range p.machines {
		node := nodes[m.nodeName()]
		needed := m.isControlPlane() && (!p.hasQuorum() || p.Restore || p.Undoes != "")
		if mark := node.Maintenance(); mark != nil && !needed && p.lead != nil {
			m.Maintenance, m.Down = mark.String(), "in maintenance"
		} else if node.Quarantined && !needed && p.lead != nil {
			m.Maintenance, m.Down = "quarantined", "quarantined"
		}
	}
}

// obstacle returns what only the operator can mend.
func (p *planner) obstacle(m *machine) string {
	switch {
	case m.skew.Abs() > mostSkew:
		return fmt.Sprintf("the clock is off by %s from this machine's, which can look like expired certificates; set it right", m.skew.Round(time.Minute))
	case len(m.full) > 0:
		return "the disk is full at " + strings.Join(m.full, ", ") + "; make room"
	case m.unreadableCertificate != nil:
		return fmt.Sprintf("a certificate cannot be read (%v); put the file back from a backup", m.unreadableCertificate)
	case !m.isControlPlane() && m.cluster() != "" && m.cluster() != p.cluster():
		return "it has the CA of another cluster"
	case !m.isControlPlane() && m.isBare() && m.Node:
		return "it has lost its kubelet.conf or its CA; once the cluster works, `orchd remove --force` it, and join it again"
	case m.isControlPlane() && m.isBare() && (!m.hasKubeadm || !slices.Contains(m.units, "kubelet")):
		return "install kubeadm, the kubelet and the runtime, in the cluster's version"
	}
	return ""
}

func (p *planner) judgeUnits(reached []*machine) {
	p.findEach(reached, func(m *machine) string {
		if m.isBare() {
			// Its kubelet cannot run.
			m.stopped, m.crashing = slices.DeleteFunc(m.stopped, func(unit string) bool { return unit == "kubelet" }), nil
		}
		if len(m.stopped) == 0 || m.isBare() && !m.isControlPlane() {
			return ""
		}
		m.give(Start)
		return "stopped: " + strings.Join(m.stopped, ", ")
	})
	p.findEach(reached, func(m *machine) string {
		if len(m.stopped) > 0 || needsKubeletCertificate(m) {
			return "" // That is the cause.
		}
		if len(m.crashing) > 0 && m.usable() {
			p.byHand++
			m.Down = m.crashing[0]
		}
		return strings.Join(m.crashing, "; ")
	})
}

func isExpired(c kubeadm.Certificate) bool { return time.Now().After(c.Expires) }

// IsKubeletClient reports whether the certificate is the one with which the kubelet reaches the API.
func IsKubeletClient(c kubeadm.Certificate) bool {
	return c.Path == layout.KubeletKubeconfig || path.Base(c.Path) == KubeletCertificate
}

func needsKubeletCertificate(m *machine) bool {
	return m.rotates && m.certificate(KubeletCertificate) == nil ||
		slices.ContainsFunc(m.certificates, func(c kubeadm.Certificate) bool { return IsKubeletClient(c) && isExpired(c) })
}

func (p *planner) judgeCertificates(usable []*machine) {
	p.findEach(usable, func(m *machine) string {
		var expired []string
		for _, c := range m.certificates {
			if c.X509.IsCA && isExpired(c) && m.isControlPlane() {
				p.refuse("The CA %s on %s has expired. orchd renews no CA: replace it as the Kubernetes manual says, and run this again.", c.Path, m.Name)
			} else if c.Name != "" && isExpired(c) {
				expired = append(expired, c.Name)
			}
		}
		if needsKubeletCertificate(m) {
			expired = append([]string{"the kubelet's"}, expired...)
		}
		if len(expired) == 0 {
			return ""
		}
		m.give(Renew)
		return "certificates have expired: " + abridge.Join(expired, ", ")
	})
	if len(p.getting(Renew)) > 0 && !slices.ContainsFunc(p.controlPlanes(), func(m *machine) bool { return m.hasCAKey || m.reached() && m.isBare() }) {
		p.refuse("No control plane has the key of the cluster's CA. Have that CA issue new certificates, or lend a control plane its ca.key, and run this again.")
	}
	// Those of the others were made within days of these.
	const soon = 30 * 24 * time.Hour
	if slices.ContainsFunc(p.getting(Renew), (*machine).isControlPlane) {
		give(filter(usable, func(m *machine) bool {
			return slices.ContainsFunc(m.certificates, func(c kubeadm.Certificate) bool { return c.Name != "" && time.Until(c.Expires) < soon })
		}), Renew)
	}
}
