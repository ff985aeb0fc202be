package site

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/etcd/hedge"
	"orchd/modules/host"
)

// contactTimeout bounds the login to one host, the reading of its certificates and the first call to etcd.
const contactTimeout = 20 * time.Second

// Etcd returns the site's etcd. The first call that succeeds finds the way to it and learns
// its members; from then on no single host matters.
func (s *Site) Etcd(ctx context.Context) (*etcd.Cluster, error) {
	if err := s.RequireEtcd(); err != nil {
		return nil, err
	}
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return nil, fmt.Errorf("looking for etcd: %w", ctx.Err())
	}
	var err error
	switch {
	case s.cluster != nil:
	case s.externalEtcd():
		s.cluster, err = s.connectExternal(ctx)
	default:
		s.cluster, err = s.connectThroughHosts(ctx)
	}
	return s.cluster, err
}

// RequireEtcd fails where neither the cluster nor the config leads to any etcd. It does no I/O.
func (s *Site) RequireEtcd() error {
	if s.options.Kube != nil || s.externalEtcd() || len(s.gateways()) > 0 {
		return nil
	}
	return state.Permanent(errors.New("this needs etcd, but the config says `kubernetes: false` and has no `etcd.endpoints`"))
}

func (s *Site) externalEtcd() bool { return len(s.options.Etcd.Endpoints) > 0 }

// gateways returns the hosts that can reach etcd, those that were found usable first.
func (s *Site) gateways() []*state.Host {
	var usable, others []*state.Host
	for _, h := range s.inventory() {
		switch {
		case !h.HasRole(state.RoleControlPlane) && !h.HasRole(state.RoleEtcd):
		case h.Up && h.LoginError == "":
			usable = append(usable, h)
		default:
			others = append(others, h)
		}
	}
	return slices.Concat(usable, others)
}

func (s *Site) connectExternal(ctx context.Context) (*etcd.Cluster, error) {
	config := s.options.Etcd
	pems := make([][]byte, 3)
	for i, path := range []string{config.CAFile, config.CertFile, config.KeyFile} {
		if path == "" {
			continue
		}
		var err error
		if pems[i], err = os.ReadFile(path); err != nil {
			return nil, state.Permanent(fmt.Errorf("a file under `etcd` in the config: %w", err))
		}
	}
	tls, err := etcd.TLSConfig(pems[0], pems[1], pems[2])
	if err != nil {
		return nil, state.Permanent(err)
	}
	return contact(ctx, etcd.Options{Endpoints: config.Endpoints, TLS: tls, Dial: s.dialer(nil), Route: s.route})
}

func (s *Site) connectThroughHosts(ctx context.Context) (*etcd.Cluster, error) {
	gateways := s.gateways()
	if len(gateways) == 0 {
		return nil, state.Permanent(errors.New("cannot reach etcd: no host is a control plane, and the config has no `etcd.endpoints`"))
	}
	cluster, err := hedge.First(ctx, gateways, func(ctx context.Context, h *state.Host) (*etcd.Cluster, error) {
		cluster, err := s.connectThrough(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("through %s: %w", h.Name, err)
		}
		return cluster, nil
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot reach etcd: %w", err)
	}
	return cluster, nil
}

func (s *Site) connectThrough(ctx context.Context, h *state.Host) (*etcd.Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	access, err := readAccess(ctx, s.SSH(h))
	if err != nil {
		return nil, err
	}
	pems, err := host.ReadFiles(ctx, s.SSH(h), access.files[:]...)
	if err != nil {
		return nil, err
	}
	for i, path := range access.files {
		if path != "" && pems[i] == nil {
			return nil, fmt.Errorf("%s is missing or empty", path)
		}
	}
	tls, err := etcd.TLSConfig(pems[0], pems[1], pems[2])
	if err != nil {
		return nil, err
	}
	return contact(ctx, etcd.Options{Endpoints: access.endpoints, TLS: tls, Dial: s.dialer(h), Route: s.route})
}

// contact returns a cluster that has answered, and so knows where its other members are.
func contact(ctx context.Context, options etcd.Options) (*etcd.Cluster, error) {
	cluster := etcd.New(options)
	if _, err := cluster.Roster(ctx); err != nil {
		return nil, err
	}
	return cluster, nil
}
