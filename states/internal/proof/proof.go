// Package proof finds out whether a node works: what worked on it before a run changed it must work after,
// on evidence that is newer than the change. It also fetches the last words of what does not.
package proof

import (
	"context"
	"embed"
	"fmt"
	"net"
	"strings"
	"sync"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/ssh"
	"orchd/states/site"
)

// A World is the way to the cluster and its hosts.
type World interface {
	Kube() (*kube.Client, error)
	Runner(h *state.Host) host.Runner
	Tunnel(h *state.Host) kube.Dialer
}

// A Prover remembers, for one run, what its steps need not find out twice. It is safe for concurrent use.
type Prover struct {
	world   World
	changes sync.Map // a host's name to its *change
	said    sync.Map // the keys of the warnings that were given

	asking sync.Mutex
	denied *[]kube.Permission // what a probe pod needs and the kubeconfig lacks, once known
}

// New returns a Prover. It does no I/O.
func New(world World) *Prover { return &Prover{world: world} }

type sharedKey struct{}

// For returns the site's Prover.
func For(s *site.Site) *Prover {
	prover, _ := s.Shared.LoadOrStore(sharedKey{}, New(liveSite{s}))
	return prover.(*Prover)
}

type liveSite struct{ *site.Site }

func (s liveSite) Runner(h *state.Host) host.Runner { return s.SSH(h) }

func (s liveSite) Tunnel(h *state.Host) kube.Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) { return s.SSH(h).Dial(ctx, address) }
}

// Check looks once at a Node's kubelet, runtime, static and DaemonSet pods, units, disks and DNS, and compares them with
// what they were before the run. It starts no pod and waits for nothing. An error ends with the last words of its cause.
func (p *Prover) Check(ctx context.Context, call *state.Call, h *state.Host) error {
	client, err := p.world.Kube()
	if err != nil {
		return err
	}
	exam := p.Examine(call, h, false)
	exam.inService = true
	health, err := exam.survey(ctx, client)
	if err != nil {
		return err
	}
	return exam.Explain(ctx, exam.Look(ctx, health, func(context.Context) error { return nil }))
}

// RuntimeSocket returns the socket that the host's kubelet uses, or "" if it has no kubelet.
func (p *Prover) RuntimeSocket(ctx context.Context, h *state.Host) (string, error) {
	v, err := p.vitals(ctx, h)
	if err != nil || v.settings == nil {
		return "", err
	}
	return v.settings.Runtime, nil
}

func (p *Prover) warnOnce(reporter state.Reporter, key, format string, args ...any) {
	if _, said := p.said.LoadOrStore(key, true); !said {
		reporter.Warn(format, args...)
	}
}

//go:embed sh
var scripts embed.FS

// An answer holds the KEY=VALUE lines that a script printed.
type answer map[string][]string

func (a answer) one(key string) string {
	if len(a[key]) == 0 {
		return ""
	}
	return a[key][0]
}

// run runs the named files of sh/ as one script.
func (p *Prover) run(ctx context.Context, h *state.Host, env map[string]string, names ...string) (string, error) {
	const outputLimit = 1 << 20
	var script strings.Builder
	script.WriteString(layout.SearchPath)
	for _, name := range names {
		text, err := scripts.ReadFile("sh/" + name + ".sh")
		if err != nil {
			return "", err
		}
		script.Write(text)
	}
	result, err := p.world.Runner(h).Run(ctx, ssh.Command{Script: script.String(), Env: env, OutputLimit: outputLimit})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("looking at %s: %w", h.Name, &host.ExitError{Result: result})
	}
	return result.Stdout, err
}

func (p *Prover) ask(ctx context.Context, h *state.Host, env map[string]string, names ...string) (answer, error) {
	output, err := p.run(ctx, h, env, names...)
	parsed := answer{}
	for line := range strings.Lines(output) {
		if key, value, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "="); ok {
			parsed[key] = append(parsed[key], value)
		}
	}
	return parsed, err
}
