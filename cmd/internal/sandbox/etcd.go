package sandbox

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

// shrinkLog keeps each member from reserving 128 MB of disk.
var shrinkLog = sync.OnceFunc(func() { wal.SegmentSizeBytes = 1 << 20 })

// A member is a real etcd server. Its host's lock guards start and stop.
type member struct {
	host    *host
	running atomic.Pointer[embed.Etcd]
	joins   atomic.Pointer[string] // the cluster that it was added to, unless it is a founder
}

func (m *member) url(port service) url.URL {
	return url.URL{Scheme: "https", Host: m.host.endpoint(port)}
}

func (m *member) path(name string) string {
	return filepath.Join(m.host.sandbox.dir, "etcd", m.host.name, name)
}

func (m *member) config() *embed.Config {
	var peers []string
	for _, peer := range m.host.sandbox.founders() {
		peers = append(peers, peer.host.name+"=https://"+peer.host.endpoint(etcdPeerPort))
	}
	c := embed.NewConfig()
	c.Name, c.Dir, c.InitialCluster = m.host.name, m.path("data"), strings.Join(peers, ",")
	if cluster := m.joins.Load(); cluster != nil {
		c.InitialCluster, c.ClusterState = *cluster, embed.ClusterStateFlagExisting
	}
	c.ListenClientUrls, c.ListenPeerUrls = []url.URL{m.url(etcdClientPort)}, []url.URL{m.url(etcdPeerPort)}
	c.AdvertiseClientUrls, c.AdvertisePeerUrls = c.ListenClientUrls, c.ListenPeerUrls
	c.ClientTLSInfo = transport.TLSInfo{CertFile: m.path("server.crt"), KeyFile: m.path("server.key"), TrustedCAFile: m.path("ca.crt"), ClientCertAuth: true}
	c.PeerTLSInfo = c.ClientTLSInfo
	// A shorter election timeout would let a busy machine change the leader by itself.
	c.TickMs, c.ElectionMs = 20, 600
	c.UnsafeNoFsync, c.EnableGRPCGateway = true, false
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	return c
}

func (m *member) start() error {
	shrinkLog()
	server, err := embed.StartEtcd(m.config())
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	m.running.Store(server)
	return nil
}

// stop ends the member as a power cut would: a leader hands nothing over. It does nothing on nil.
func (m *member) stop() {
	if m == nil {
		return
	}
	server := m.running.Swap(nil)
	if server == nil {
		return
	}
	server.Server.HardStop()
	// That freed the data. Free the ports too, since Close lingers over open connections.
	for _, listener := range server.Clients {
		listener.Close()
	}
	for _, listener := range server.Peers {
		listener.Close()
	}
	go server.Close()
}

// live returns the server, unless it was stopped or, once removed from the cluster, stopped itself.
func (m *member) live() *embed.Etcd {
	server := m.running.Load()
	if server == nil {
		return nil
	}
	select {
	case <-server.Server.StoppingNotify():
		return nil
	default:
		return server
	}
}

// hasQuorum reports whether a majority of the voters is running, as any running member counts them.
func (s *Sandbox) hasQuorum() bool {
	var live []*embed.Etcd
	for _, m := range s.members {
		if server := m.live(); server != nil {
			live = append(live, server)
		}
	}
	for _, witness := range live {
		voters, up := slices.DeleteFunc(witness.Server.Cluster().Members(), func(m *membership.Member) bool { return m.IsLearner }), 0
		for _, server := range live {
			if slices.ContainsFunc(voters, func(m *membership.Member) bool { return m.ID == server.Server.MemberID() }) {
				up++
			}
		}
		if up > len(voters)/2 {
			return true
		}
	}
	return false
}

// leader is the name of the host whose member leads, or "".
func (s *Sandbox) leader() string {
	for _, m := range s.members {
		if server := m.live(); server != nil && server.Server.Leader() == server.Server.MemberID() {
			return m.host.name
		}
	}
	return ""
}

// isSoleVoter reports whether the member is running and is the whole cluster.
func (m *member) isSoleVoter() bool {
	server := m.live()
	return server != nil && len(server.Server.Cluster().Members()) == 1
}
