// Package sandbox runs a rehearsal cluster on loopback: real SSH servers and a real etcd,
// with simulated hosts and a simulated Kubernetes API. It watches what is done to them.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/internal/sandbox/kubesim"
)

const podDelay = 30 * time.Millisecond

// A Sandbox is a running rehearsal cluster. It is safe for concurrent use.
type Sandbox struct {
	options  Options
	dir      string
	ports    ports
	balancer net.Listener
	keys     keys
	hosts    []*host
	byName   map[string]*host
	members  []*member
	kube     *kubesim.Cluster // nil with HostsOnly
	api      http.Handler
	watch    watch
	tokens   tokens
	traffic  traffic

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	filesMu sync.Mutex // guards known_hosts and the kubeconfig
}

// Start returns once every service answers.
func Start(options Options) (*Sandbox, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "orchd-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{options: options, dir: dir, byName: map[string]*host{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for _, step := range []func() error{s.addHosts, s.reservePorts, s.makeKeys, s.provision, s.writeFiles, s.startKube, s.publishSetup, s.powerOn, s.injectAll} {
		if err := step(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// ConfigPath is the orchd config for this sandbox. The other files lie beside it.
func (s *Sandbox) ConfigPath() string { return filepath.Join(s.dir, configFile) }

// KubeconfigPath is the kubeconfig for this sandbox.
func (s *Sandbox) KubeconfigPath() string { return filepath.Join(s.dir, kubeconfigFile) }

// Close stops everything, and removes the sandbox's folder.
func (s *Sandbox) Close() error {
	s.cancel()
	if s.balancer != nil {
		defer s.balancer.Close() // Last, since it reserves the ports.
	}
	var stopped sync.WaitGroup
	for _, h := range s.hosts {
		stopped.Go(h.close)
	}
	stopped.Wait()
	if s.kube != nil {
		s.kube.Close()
	}
	return os.RemoveAll(s.dir)
}

func (s *Sandbox) addHosts() error {
	o := s.options
	for _, group := range []struct {
		role  role
		count int
	}{{controlPlane, o.ControlPlanes}, {etcdHost, o.EtcdHosts}, {spare, o.Spares}, {worker, o.Workers}} {
		for i := range group.count {
			h := newHost(s, group.role, i)
			s.hosts, s.byName[h.name] = append(s.hosts, h), h
			if !o.HostsOnly && (h.role == etcdHost || h.role != worker && o.EtcdHosts == 0) {
				h.member = &member{host: h}
				s.members = append(s.members, h.member)
			}
		}
	}
	return s.markOutdated()
}

func (s *Sandbox) startKube() (err error) {
	if s.options.HostsOnly {
		return nil
	}
	options := kubesim.Options{
		PodsPerNode: s.options.PodsPerNode, Apps: s.options.Apps,
		PodStart: s.options.PodStart, PodStop: s.options.PodStop, OnEvent: s.nodeChanged,
	}
	for _, h := range s.hosts {
		if !h.isNode() {
			continue
		}
		node := kubesim.NodeSpec{Name: h.name, Address: h.address, Zone: h.zone, BootID: h.bootID, ControlPlane: h.role == controlPlane}
		if node.ControlPlane {
			node.APIEndpoint = h.endpoint(apiPort)
		}
		options.Nodes = append(options.Nodes, node)
	}
	if s.kube, err = kubesim.New(options); err == nil {
		s.api = s.kube.Handler()
		go s.balance()
	}
	return err
}

func (s *Sandbox) powerOn() error {
	var group errgroup.Group
	for _, h := range s.hosts {
		group.Go(h.firstBoot)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, m := range s.founders() {
		select {
		case <-m.running.Load().Server.ReadyNotify():
		case <-time.After(time.Minute):
			return fmt.Errorf("etcd on %s did not become ready in a minute", m.host.name)
		}
	}
	return s.markInstalled()
}

// after calls do later, unless the sandbox has closed by then.
func (s *Sandbox) after(delay time.Duration, do func()) {
	time.AfterFunc(delay, func() {
		if s.ctx.Err() == nil {
			do()
		}
	})
}

// Shell runs a script as root on a host, as from its console.
func (s *Sandbox) Shell(host, script string) error {
	var output bytes.Buffer
	if status := s.byName[host].machine.Run("root", script, strings.NewReader(""), io.Discard, &output); status != 0 {
		return fmt.Errorf("%s: %s: status %d: %s", host, script, status, &output)
	}
	return nil
}
