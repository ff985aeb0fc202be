package kubestate

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/states/internal/kit"
)

func kubeHealthzKind(w world) kit.Kind {
	return kit.Kind{
		Name:   "kube.healthz",
		Doc:    "Waits for /healthz and /readyz on each API server, and then through the kubeconfig's server.",
		Traits: state.Looks | state.Health,
		Needs:  kube.ToProbe,
		New: func() state.State {
			return &healthz{world: w, RequestTimeout: 30 * time.Second, Timeout: 5 * time.Minute}
		},
	}
}

type healthz struct {
	state.Probe
	world          world
	Except         []string      `yaml:"except" arg:"host" doc:"Control planes whose API servers are not asked."`
	RequestTimeout time.Duration `yaml:"request_timeout" doc:"How long one request may take."`
	Timeout        time.Duration `yaml:"timeout" doc:"How long to keep asking."`
}

func (z *healthz) Validate() error {
	return errors.Join(kit.Positive("request_timeout", z.RequestTimeout), kit.Positive("timeout", z.Timeout))
}

func (z *healthz) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	client, err := z.world.Kube()
	if err != nil {
		return state.Verdict{}, err
	}
	var asked int
	homeExcepted := z.excepts(client.Server(), call.Run.Hosts)
	err = kit.AwaitAPI(ctx, call, z.Timeout, func(ctx context.Context) (err error) {
		if asked, err = z.askEach(ctx, client, call.Run.Hosts); err != nil || homeExcepted {
			return err
		}
		if err := z.ask(ctx, client.ProbeHome); err != nil {
			return fmt.Errorf("the kubeconfig's server is not healthy: %w", err)
		}
		return nil
	})
	if err != nil {
		return state.Verdict{}, err
	}
	if homeExcepted {
		call.Warn("the kubeconfig names %s, which is left out; point it at a balancer or at another control plane", client.Server())
		return kit.Satisfied(count(asked, "other API server") + " asked")
	}
	return kit.Satisfied(fmt.Sprintf("%s and %s answer", count(asked, "API server"), client.Server()))
}

// excepts reports whether the server's URL names one of the hosts that are not asked.
func (z *healthz) excepts(server string, hosts []*state.Host) bool {
	home, err := url.Parse(server)
	return err == nil && slices.ContainsFunc(hosts, func(h *state.Host) bool {
		return z.spares(h) && (home.Hostname() == h.Name || home.Hostname() == h.Address)
	})
}

func (z *healthz) spares(h *state.Host) bool {
	return h.Maintenance != "" || slices.Contains(z.Except, h.Name)
}

// askEach asks the control planes' own servers, since a balancer answers for one that is down.
func (z *healthz) askEach(ctx context.Context, client *kube.Client, hosts []*state.Host) (asked int, err error) {
	servers, err := client.APIServers(ctx)
	if err != nil {
		return 0, err
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool {
		return servers[h.Name] == "" || z.spares(h)
	})
	problems := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		probe := func(ctx context.Context, path string) error {
			return client.ProbeAPIServer(ctx, servers[h.Name], path, z.world.tunnel(h))
		}
		group.Go(func() {
			if err := z.ask(ctx, probe); err != nil {
				problems[i] = fmt.Errorf("the API server on %s is not healthy: %w", h.Name, err)
			}
		})
	}
	group.Wait()
	return len(hosts), errors.Join(problems...)
}

func (z *healthz) ask(ctx context.Context, probe func(ctx context.Context, path string) error) error {
	for _, path := range []string{"/healthz", "/readyz"} {
		ctx, cancel := context.WithTimeout(ctx, z.RequestTimeout)
		err := probe(ctx, path)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}
