// Package sitetest builds a site around a real etcd, with hosts that nobody can log in to.
package sitetest

import (
	"fmt"
	"net"
	"os"
	"sync"
	"testing"

	"orchd/engine/state"
	"orchd/modules/etcd/etcdtest"
	"orchd/modules/ssh"
	"orchd/states/site"
)

// A Fixture has control planes cp0, cp1 and so on, one for each member, and then a worker.
type Fixture struct {
	Site    *site.Site
	Servers *etcdtest.Cluster
	Run     *state.Run
}

// New starts the members.
func New(t *testing.T, members int) *Fixture {
	t.Helper()
	f := &Fixture{Servers: etcdtest.Start(t, members, false), Run: &state.Run{ID: "run1", Uses: map[string][]*state.Host{}}}
	for i := range members {
		f.Run.Hosts = append(f.Run.Hosts, &state.Host{
			Name: fmt.Sprint("cp", i), Address: etcdtest.Address(i), Node: true, Roles: []string{state.RoleControlPlane, state.RoleEtcd},
		})
	}
	f.Run.Hosts = append(f.Run.Hosts, &state.Host{Name: "worker", Address: etcdtest.Address(members), Node: true, Roles: []string{state.RoleWorker}})
	f.Site = site.New(site.Options{
		SSH:      ssh.Options{Login: ssh.Login{ConfigFile: os.DevNull, Port: closedPort(t)}},
		Etcd:     site.ExternalEtcd{Endpoints: f.Servers.Endpoints()},
		StateDir: t.TempDir(),
	})
	t.Cleanup(func() { _ = f.Site.Close() })
	f.Site.SetHosts(f.Run.Hosts)
	return f
}

func closedPort(t *testing.T) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Call returns a call on the host, and what it will report.
func (f *Fixture) Call(host *state.Host) (*state.Call, *Reports) {
	reports := &Reports{}
	return &state.Call{Run: f.Run, Host: host, Reporter: reports}, reports
}

// Reports is a state.Reporter.
type Reports struct {
	// OnWaiting, if set, hears of each wait.
	OnWaiting func(text string)

	mu       sync.Mutex
	warnings string
}

// Waiting calls OnWaiting.
func (r *Reports) Waiting(format string, args ...any) {
	if r.OnWaiting != nil {
		r.OnWaiting(fmt.Sprintf(format, args...))
	}
}

// Warn keeps the warning.
func (r *Reports) Warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings += fmt.Sprintf(format, args...) + "\n"
}

// Warnings returns the warnings so far, one a line.
func (r *Reports) Warnings() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.warnings
}
