package configstate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/kubeadm/layout"
	"orchd/modules/kubeadm/upgrade"
	"orchd/modules/ssh"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmServedKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.served",
		Doc:    "Waits until the host's API server and etcd member show the certificates that are on its disk.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &served{site: s, Timeout: 2 * time.Minute} },
	}
}

type served struct {
	state.Probe

	Timeout time.Duration `yaml:"timeout" doc:"How long to wait."`

	site *site.Site
}

func (s *served) Validate() error { return kit.Positive("timeout", s.Timeout) }

func (s *served) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	var notes []string
	err := kit.Await(ctx, call, s.Timeout, func(ctx context.Context) error {
		notes = nil
		runner := s.site.SSH(call.Host)
		manifests, err := upgrade.PresentManifests(ctx, runner)
		for _, name := range []string{layout.APIServer, layout.Etcd} {
			if err != nil || manifests[name] == nil {
				continue
			}
			var shown *x509.Certificate
			if shown, err = checkServed(ctx, runner, name, manifests[name]); err == nil {
				notes = append(notes, name+" until "+shown.NotAfter.UTC().Format(time.DateOnly))
			}
		}
		return err
	})
	return state.Verdict{Satisfied: true, Note: strings.Join(notes, ", ")}, err
}

func checkServed(ctx context.Context, runner *ssh.Host, name string, manifest []byte) (*x509.Certificate, error) {
	flags, err := kubeadm.PodFlags(manifest)
	if err != nil {
		return nil, err
	}
	file, address := flags["tls-cert-file"], net.JoinHostPort(flags["advertise-address"], flags["secure-port"])
	if name == layout.Etcd {
		first, _, _ := strings.Cut(flags["advertise-client-urls"], ",")
		endpoint, err := url.Parse(first)
		if err != nil {
			return nil, err
		}
		file, address = flags["cert-file"], endpoint.Host
	}
	files, err := host.ReadFiles(ctx, runner, file)
	if err != nil {
		return nil, err
	}
	onDisk, err := cert.ParseCertsPEM(files[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	shown, err := certificateAt(ctx, runner, address)
	if err != nil {
		return nil, fmt.Errorf("%s shows no certificate at %s: %w", name, address, err)
	}
	if !shown.Equal(onDisk[0]) {
		return nil, fmt.Errorf("%s at %s shows a certificate that expires on %s, and not %s", name, address, shown.NotAfter.UTC().Format(time.DateOnly), file)
	}
	return shown, nil
}

func certificateAt(ctx context.Context, runner *ssh.Host, address string) (shown *x509.Certificate, err error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := runner.Dial(ctx, address)
	if errors.Is(err, ssh.ErrForwardingRefused) {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	//nolint:gosec // Nothing is sent, and the caller compares the certificate with the very file.
	err = tls.Client(conn, &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(s tls.ConnectionState) error {
		shown = s.PeerCertificates[0]
		return nil
	}}).HandshakeContext(ctx)
	if shown != nil {
		return shown, nil // etcd goes on to refuse a client that has no certificate
	}
	return nil, err
}
