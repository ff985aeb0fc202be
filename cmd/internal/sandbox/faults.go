package sandbox

import (
	"crypto/x509"
	"time"

	"orchd/cmd/internal/sandbox/debian"
	"orchd/cmd/internal/sandbox/kubesim"
)

// The faults that a host remembers, to act on later.
const (
	faultDown                     = "down"
	faultNeverReturns             = "never-returns"
	faultNewHostKey               = "new-host-key"
	faultSlowShutdown             = "slow-shutdown"
	faultStaleReady               = "stale-ready"
	faultNoForwarding             = "no-forwarding"
	faultEtcdDown                 = "etcd-down"
	faultEtcdDiesDuring           = "etcd-dies-during"
	faultJoinFails                = "join-fails"
	faultAPIDown                  = "api-down"
	faultSchedulerDownAfterReboot = "scheduler-down-after-reboot"
	faultSchedulerDown            = "scheduler-down" // what the one above becomes
)

// A scope says which hosts a fault can hit, and which it hits when none is named.
type scope struct {
	what  string
	fits  func(*host) bool
	every bool // else the first worker, or failing that the first host that fits
}

var (
	anyHost       = scope{what: "a host", fits: func(*host) bool { return true }}
	everyHost     = scope{what: "a host", fits: anyHost.fits, every: true}
	aNode         = scope{what: "a Node", fits: (*host).isNode}
	aMember       = scope{what: "an etcd member", fits: func(h *host) bool { return h.offers(etcdPeerPort) }}
	aSpare        = scope{what: "a spare", fits: func(h *host) bool { return h.role == spare }}
	aStackedSpare = scope{what: "a spare, and etcd on the control planes", fits: func(h *host) bool { return h.role == spare && h.member != nil }}
	aControlPlane = scope{what: "a control plane", fits: func(h *host) bool { return h.offers(apiPort) }}
)

type fault struct {
	name, doc string
	scope     scope
	now       func(*host) error // what happens at once, if anything
}

var faults = []fault{
	{faultDown, "the host has long been off, and its Node is not ready", anyHost, (*host).loseLongAgo},
	{faultNeverReturns, "it does not come back from its reboot", anyHost, nil},
	{faultNewHostKey, "it comes back with another host key", anyHost, nil},
	{faultSlowShutdown, "sshd answers for 2 s after the order to reboot", anyHost, nil},
	{faultStaleReady, "the Node keeps its old boot ID and Ready for 2 s after the boot", aNode, nil},
	{"old-kernel", "it comes back on the old kernel", anyHost, onMachine((*debian.Host).PinKernel)},
	{"no-sudo", "sudo wants a password", anyHost, onMachine((*debian.Host).RefuseSudo)},
	{"unknown-host-key", "its key is not in known_hosts", anyHost, func(h *host) error { return h.sandbox.forgetHostKey(h) }},
	{"no-reboot-probe", "its distribution has no known reboot signal", anyHost, onMachine((*debian.Host).HideRebootSignal)},
	{"self", "it has this machine's boot ID, as if orchd ran on it", anyHost, (*host).becomeSelf},
	{faultNoForwarding, "sshd forbids forwarding", everyHost, nil},
	{"pending-packages", "apt offers a new OpenSSL, kernel and kubelet", everyHost, onMachine((*debian.Host).OfferUpdates)},
	{"apt-locked", "the next two calls of apt-get find the lock taken", anyHost, onMachine(func(m *debian.Host) { m.LockApt(2) })},
	{faultEtcdDown, "its etcd member is stopped for good", aMember, underLock(func(h *host) { h.member.stop() })},
	{faultEtcdDiesDuring, "once it is cordoned, another etcd member stops for good", aControlPlane, nil},
	{faultAPIDown, "its API server is stopped for good", aControlPlane, underLock(func(h *host) { h.stop(apiPort) })},
	{faultSchedulerDownAfterReboot, "its scheduler does not answer after its reboot", aControlPlane, nil},
	{"certificate-expired", "one of its certificates ran out yesterday", aControlPlane, expiringIn(-1)},
	{"certificate-expiring", "one of its certificates runs out in ten days", aControlPlane, expiringIn(10)},
	{faultJoinFails, "its next kubeadm join fails, after adding its etcd member", aSpare, nil},
	{"unstarted-member", "it was added to etcd as a learner, which never started", aStackedSpare, func(h *host) error { return h.member.addAsLearner(h.sandbox.ctx) }},
	{"kubeconfig-direct", "the kubeconfig names it, not the balancer", aControlPlane, func(h *host) error { return h.sandbox.writeKubeconfig(h.endpoint(apiPort)) }},
}

func onMachine(do func(*debian.Host)) func(*host) error {
	return func(h *host) error {
		do(h.machine)
		return nil
	}
}

func expiringIn(days int) func(*host) error {
	return func(h *host) error {
		expiring, err := sign(&x509.Certificate{NotAfter: time.Now().AddDate(0, 0, days)}, h.sandbox.keys.cluster)
		if err == nil {
			h.machine.Put(pki+"front-proxy-client.crt", string(expiring.certPEM), 0o644)
		}
		return err
	}
}

func underLock(do func(*host)) func(*host) error {
	return func(h *host) error {
		h.mu.Lock()
		defer h.mu.Unlock()
		do(h)
		return nil
	}
}

// FaultHelp describes every fault, those of the Kubernetes API last.
func FaultHelp() []kubesim.FaultDoc {
	var docs []kubesim.FaultDoc
	for _, f := range faults {
		doc := f.doc
		if f.scope.every {
			doc += " (default: every host)"
		}
		docs = append(docs, kubesim.FaultDoc{Name: f.name, Usage: f.name + "[=HOST]", Doc: doc})
	}
	return append(docs, kubesim.FaultHelp()...)
}
