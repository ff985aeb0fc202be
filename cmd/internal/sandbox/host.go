package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"orchd/cmd/internal/sandbox/debian"
)

// A role is also the stem of its hosts' names.
type role string

const (
	controlPlane role = "cp"
	worker       role = "worker"
	etcdHost     role = "etcd"
	spare        role = "spare"
)

// A host joins a simulated machine to the network, to etcd and to Kubernetes.
type host struct {
	sandbox             *Sandbox
	name, address, zone string
	role                role
	joinedAs            atomic.Pointer[role] // set by kubeadm join
	outdated            bool
	machine             *debian.Host
	member              *member // nil if it will never run etcd
	apiCertificate      tls.Certificate

	mu         sync.Mutex
	bootID     string
	key        ssh.Signer
	faults     map[string]bool
	reset      bool               // by kubeadm, so it has no static pods
	disconnect context.CancelFunc // drops the SSH connections; nil while the host is off
	listeners  map[service]io.Closer
}

func newHost(s *Sandbox, r role, index int) *host {
	h := &host{
		sandbox: s, role: r, name: fmt.Sprint(r, index+1), address: hostAddress(len(s.hosts)),
		zone: fmt.Sprint("zone", index%s.options.Zones+1), outdated: r != spare, reset: r == spare,
		bootID: newBootID(), key: newHostKey(), faults: map[string]bool{}, listeners: map[service]io.Closer{},
	}
	h.machine = debian.New(h.name, h.address, h)
	return h
}

func newBootID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (h *host) endpoint(s service) string { return h.sandbox.ports.at(h.address, s) }

func (h *host) presentRole() role {
	if joined := h.joinedAs.Load(); joined != nil {
		return *joined
	}
	return h.role
}

func (h *host) isNode() bool {
	return !h.sandbox.options.HostsOnly && (h.presentRole() == controlPlane || h.presentRole() == worker)
}

func (h *host) offers(s service) bool {
	switch s {
	case apiPort, schedulerPort, controllerManagerPort:
		return h.isNode() && h.presentRole() == controlPlane
	case etcdClientPort, etcdPeerPort:
		return h.member != nil && h.presentRole() != spare && h.presentRole() != worker
	}
	return s == sshPort
}

func (h *host) has(fault string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.faults[fault]
}
