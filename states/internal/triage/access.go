package triage

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"path"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"orchd/engine/state"
	"orchd/modules/etcd"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

// ReadPod reads a static pod's manifest on a host. The text is there even if it is of no use.
func ReadPod(ctx context.Context, r host.Runner, name string) (p settings.Pod, text []byte, err error) {
	files, err := host.ReadFiles(ctx, r, layout.Manifest(name))
	if err != nil {
		return p, nil, err
	}
	p, err = settings.ReadPod(name, files[0])
	return p, files[0], err
}

// An Access is the way to etcd from one control plane. It works with certificates that have expired.
type Access struct {
	own  []string
	tls  *tls.Config
	dial etcd.DialFunc
}

// Reach reads the host's credentials, and does not yet contact etcd.
func Reach(ctx context.Context, s *site.Site, h *state.Host) (*Access, error) {
	member, _, err := ReadPod(ctx, s.SSH(h), layout.Etcd)
	if err != nil {
		return nil, err
	}
	ca := cmp.Or(member.Path("trusted-ca-file"), layout.EtcdCA)
	in := func(name string) string { return path.Join(path.Dir(ca), name) }
	files, err := host.ReadFiles(ctx, s.SSH(h), ca, in("healthcheck-client.crt"), in("healthcheck-client.key"), in("server.crt"))
	if err != nil {
		return nil, err
	}
	config, err := etcd.TLSConfig(files[0], files[1], files[2])
	if err != nil {
		var failure error
		if config, failure = withNewClient(ctx, s.SSH(h), files[0], in("ca.key")); failure != nil {
			return nil, errors.Join(err, failure)
		}
	}
	if served, err := cert.ParseCertsPEM(files[3]); err == nil && time.Now().After(served[0].NotAfter) {
		config.Time = func() time.Time { return served[0].NotAfter }
	}
	return &Access{strings.Split(member.Flags["advertise-client-urls"], ","), config, s.DialFrom(h)}, nil
}

func withNewClient(ctx context.Context, r host.Runner, ca []byte, keyFile string) (*tls.Config, error) {
	files, err := host.ReadFiles(ctx, r, keyFile)
	if err != nil {
		return nil, err
	}
	authority, err := NewAuthority(ca, files[0])
	if err != nil {
		return nil, err
	}
	certificate, key, err := authority.NewClient(pkix.Name{CommonName: "orchd-rescue"})
	if err != nil {
		return nil, err
	}
	return etcd.TLSConfig(ca, certificate, key)
}

// Cluster is that of the host's own member.
func (a *Access) Cluster() *etcd.Cluster { return a.at(a.own) }

func (a *Access) at(urls []string) *etcd.Cluster {
	return etcd.New(etcd.Options{Endpoints: urls, TLS: a.tls, Dial: a.dial, Route: func(etcd.Member) etcd.DialFunc { return a.dial }})
}
