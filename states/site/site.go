// Package site holds the live handles that the kinds of state share: SSH, Kubernetes and etcd.
package site

import (
	"errors"
	"sync"
	"sync/atomic"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/kube"
	"orchd/modules/ssh"
)

// Options say how to reach things.
type Options struct {
	SSH ssh.Options
	// Targets are the hosts that the config names.
	Targets map[string]ssh.Target
	// Kube is nil where there is no cluster.
	Kube     *kube.Client
	Etcd     ExternalEtcd
	StateDir string
	Backups  Backups
	// RebootCommand replaces the distribution's reboot-needed signal.
	RebootCommand string
}

// ExternalEtcd is an etcd that the config describes. The files are on the admin node.
type ExternalEtcd struct {
	Endpoints                 []string
	CAFile, CertFile, KeyFile string
}

// A Site is the machines and the cluster that a run works on. It is safe for concurrent use.
type Site struct {
	options Options
	pool    *ssh.Pool
	hosts   atomic.Pointer[[]*state.Host]
	lock    atomic.Pointer[Lock]

	connecting chan struct{} // a lock that can be given up on; it guards cluster
	cluster    *etcd.Cluster
	turn       chan struct{} // full while a member is being halted or removed
	resolved   sync.Map      // name to []string

	// Shared holds what several families of kinds remember together, each thing under a key type of its own.
	Shared sync.Map
}

// New returns a Site. It does no I/O.
func New(options Options) *Site {
	s := &Site{
		options:    options,
		pool:       ssh.NewPool(options.SSH),
		connecting: make(chan struct{}, 1),
		turn:       make(chan struct{}, 1),
	}
	s.SetHosts(nil)
	return s
}

// Close drops every connection.
func (s *Site) Close() error {
	if s.options.Kube != nil {
		s.options.Kube.Close()
	}
	return s.pool.Close()
}

// SetHosts tells the site the inventory, among which it looks for etcd. The site reads
// the hosts' names, addresses, roles, facts and reachability, so those must not change afterwards.
func (s *Site) SetHosts(hosts []*state.Host) { s.hosts.Store(&hosts) }

func (s *Site) inventory() []*state.Host { return *s.hosts.Load() }

// SSH returns the handle of a host.
func (s *Site) SSH(h *state.Host) *ssh.Host {
	target := s.options.Targets[h.Name]
	target.Name = h.Name
	if target.Address == "" {
		target.Address = h.Address
	}
	handle := s.pool.Host(target)
	if h.Recreating {
		handle.RefuseNewKeys()
	}
	// Behind the logins of thousands of workers, etcd would seem not to answer.
	if h.HasRole(state.RoleControlPlane) || h.HasRole(state.RoleEtcd) {
		handle.SkipQueues()
	}
	return handle
}

// Kube returns the cluster's client.
func (s *Site) Kube() (*kube.Client, error) {
	if s.options.Kube == nil {
		return nil, state.Permanent(errors.New("this needs a cluster, but the config says `kubernetes: false`"))
	}
	return s.options.Kube, nil
}

// RebootCommand is the configured replacement for the distribution's reboot-needed signal, if any.
func (s *Site) RebootCommand() string { return s.options.RebootCommand }

// StateDir is the folder on the admin node where orchd keeps its files.
func (s *Site) StateDir() string { return s.options.StateDir }
