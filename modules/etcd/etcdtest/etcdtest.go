// Package etcdtest runs real etcd clusters inside a test. Member i listens on 127.0.0.(i+1),
// so that each has a peer address of its own.
package etcdtest

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

// Patience bounds a wait for something that must happen.
const Patience = time.Minute

// A Cluster stops when its test ends.
type Cluster struct {
	t       testing.TB
	configs []*embed.Config
	servers []*embed.Etcd
}

// Start starts members named m0, m1 and so on, and waits until they serve. With strict, etcd itself
// refuses unsafe changes of membership, and so any in the first five seconds.
func Start(t testing.TB, size int, strict bool) *Cluster {
	t.Helper()
	c := &Cluster{t: t, servers: make([]*embed.Etcd, size)}
	var peers []string
	for i := range size {
		config := c.configure(i)
		config.StrictReconfigCheck = strict
		c.configs = append(c.configs, config)
		peers = append(peers, config.Name+"="+config.AdvertisePeerUrls[0].String())
	}
	t.Cleanup(func() {
		for i := range size {
			c.Stop(i)
		}
	})
	for i, config := range c.configs {
		config.InitialCluster = strings.Join(peers, ",")
		c.launch(i)
	}
	for i := range size {
		c.awaitReady(i)
	}
	return c
}

func (c *Cluster) configure(i int) *embed.Config {
	config := embed.NewConfig()
	config.Name, config.Dir = fmt.Sprint("m", i), c.t.TempDir()
	urls := c.freeURLs(i, 2)
	config.ListenPeerUrls, config.AdvertisePeerUrls = urls[:1], urls[:1]
	config.ListenClientUrls, config.AdvertiseClientUrls = urls[1:], urls[1:]
	config.TickMs, config.ElectionMs = 20, 600
	config.UnsafeNoFsync, config.EnableGRPCGateway = true, false
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	return config
}

func (c *Cluster) freeURLs(i, count int) []url.URL {
	urls := make([]url.URL, count)
	for n := range urls {
		listener, err := net.Listen("tcp", Address(i)+":0")
		if err != nil {
			c.t.Fatal(err)
		}
		defer listener.Close()
		urls[n] = url.URL{Scheme: "http", Host: listener.Addr().String()}
	}
	return urls
}

func (c *Cluster) launch(i int) {
	server, err := embed.StartEtcd(c.configs[i])
	if err != nil {
		c.t.Fatal(err)
	}
	c.servers[i] = server
}

func (c *Cluster) awaitReady(i int) {
	select {
	case <-c.servers[i].Server.ReadyNotify():
	case <-time.After(Patience):
		c.t.Fatalf("etcd member %d did not start", i)
	}
}

// Address is the IP address of member i.
func Address(i int) string { return fmt.Sprint("127.0.0.", i+1) }

// Endpoints returns the client URL of each member.
func (c *Cluster) Endpoints() []string {
	urls := make([]string, len(c.configs))
	for i, config := range c.configs {
		urls[i] = config.AdvertiseClientUrls[0].String()
	}
	return urls
}

// UnusedURL returns a URL at Address(i) where nothing listens.
func (c *Cluster) UnusedURL(i int) string { return c.freeURLs(i, 1)[0].String() }

// Client talks to member i without a network.
func (c *Cluster) Client(i int) *clientv3.Client { return v3client.New(c.servers[i].Server) }

// Leader returns the index of the leader, waiting for one.
func (c *Cluster) Leader() int {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for i, server := range c.servers {
			if server != nil && server.Server.Leader() == server.Server.MemberID() {
				return i
			}
		}
	}
	c.t.Fatal("etcd has no leader")
	return 0
}

// Stop stops member i, if it runs.
func (c *Cluster) Stop(i int) {
	if server := c.servers[i]; server != nil {
		server.Server.HardStop() // a leader would else try to hand over, and wait long where it cannot
		server.Close()
		c.servers[i] = nil
	}
}

// Restart starts the stopped member i again, and waits until it serves.
func (c *Cluster) Restart(i int) {
	c.launch(i)
	c.awaitReady(i)
}

// Corrupt gives member i a key that the others lack.
func (c *Cluster) Corrupt(i int) { c.servers[i].Server.KV().Put([]byte("stray"), nil, 0) }

// Dir returns the data folder of member i.
func (c *Cluster) Dir(i int) string { return c.configs[i].Dir }
