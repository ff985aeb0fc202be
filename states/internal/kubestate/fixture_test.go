package kubestate

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kube/kubetest"
	"orchd/modules/ssh"
	"orchd/states/internal/hoststate"
	"orchd/states/internal/kit"
	"orchd/states/internal/proof"
)

// A fixture is a world with the Nodes w1 and w2, and the dedicated etcd host etcd1.
type fixture struct {
	*kubetest.Cluster
	t      *testing.T
	client *kube.Client
	run    *state.Run

	boot    string
	members map[string]error
	// routes says where an address leads from the hosts. Without one, sshd forbids forwarding.
	routes map[string]string

	mu       sync.Mutex
	warnings []string
	// giveUp ends the present step, which tests do as soon as it has to wait.
	giveUp func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{Cluster: kubetest.New(t, "w1", "w2"), t: t, boot: "boot-1", members: map[string]error{}, routes: map[string]string{}}
	f.run = &state.Run{ID: "run-1", Hosts: []*state.Host{
		{Name: "w1", Node: true}, {Name: "w2", Node: true}, {Name: "etcd1", Roles: []string{state.RoleEtcd}},
	}}
	f.connect(f.Home.URL)
	return f
}

func (f *fixture) connect(url string) {
	client, err := kube.Connect(kube.Options{Kubeconfig: f.Kubeconfig(url)})
	must(f.t, err)
	f.client = client
}

func (f *fixture) addControlPlane(name, address string) {
	f.AddControlPlane(name, address)
	f.run.Hosts = append(f.run.Hosts, &state.Host{Name: name, Node: true, Roles: []string{state.RoleControlPlane, state.RoleEtcd}})
}

// answering starts a server with one answer to everything, and returns its address.
func (f *fixture) answering(code int, body string) string {
	return f.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, code) })).Listener.Addr().String()
}

func (f *fixture) Kube() (*kube.Client, error) { return f.client, nil }

func (f *fixture) CheckMember(_ context.Context, h *state.Host) error { return f.members[h.Name] }

func (f *fixture) bootID(context.Context, *state.Host) (string, error) { return f.boot, nil }

func (f *fixture) tunnel(*state.Host) kube.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		if f.routes[address] == "" {
			return nil, ssh.ErrForwardingRefused
		}
		return new(net.Dialer).DialContext(ctx, "tcp", f.routes[address])
	}
}

func (f *fixture) prover() *proof.Prover { return proof.New(f) }

func (f *fixture) Tunnel(h *state.Host) kube.Dialer { return f.tunnel(h) }

// Runner leads to a host that tells nothing of itself.
func (f *fixture) Runner(*state.Host) host.Runner { return f }

func (f *fixture) Run(context.Context, ssh.Command) (ssh.Result, error) { return ssh.Result{}, nil }

func (f *fixture) Waiting(string, ...any) { f.giveUp() }

func (f *fixture) Warn(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

func (f *fixture) state(name string) state.State {
	needs := kit.Needs{}
	for _, k := range kit.Register(nil, needs, slices.Concat(kinds(f, needs), hoststate.Kinds(nil)), nil).Kinds {
		if k.Name == name {
			return k.New()
		}
	}
	f.t.Fatalf("no kind %s", name)
	return nil
}

func (f *fixture) planDrains() {
	kind := kubeDrainKind(f, nil)
	for _, h := range f.run.Hosts {
		f.run.Add(kind.Name, kind.Traits, h)
	}
}

func (f *fixture) call(host string) *state.Call {
	call := &state.Call{Run: f.run, Reporter: f}
	for _, h := range f.run.Hosts {
		if h.Name == host {
			call.Host = h
		}
	}
	return call
}

// do checks and applies a step as the engine would, and returns its note.
func (f *fixture) do(step state.State, host string) (string, error) {
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	f.giveUp = cancel
	call := f.call(host)
	verdict, err := step.Check(ctx, call)
	if err != nil || verdict.Satisfied {
		return verdict.Note, err
	}
	call.Memo = verdict.Memo
	outcome, err := step.Apply(ctx, call)
	return outcome.Note, err
}

func (f *fixture) passes(kind, host, want string) {
	f.t.Helper()
	if note, err := f.do(f.state(kind), host); err != nil || !strings.Contains(note, want) {
		f.t.Fatalf("%s on %q: got %q, %v; want %q", kind, host, note, err, want)
	}
}

func (f *fixture) fails(kind, host string, want ...string) {
	f.t.Helper()
	_, err := f.do(f.state(kind), host)
	wantError(f.t, err, want...)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
