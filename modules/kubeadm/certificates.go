package kubeadm

import (
	"context"
	"crypto/x509"
	_ "embed" // For the script.
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"orchd/modules/host"
	"orchd/modules/ssh"
)

// CertificatesScript prints what ParseCertificates reads, for a caller that has a round trip to share.
//
//go:embed sh/certificates.sh
var CertificatesScript string

// A Certificate is one that the cluster needs on a host.
type Certificate struct {
	Path    string
	Expires time.Time
	// Renewal says how to renew it.
	Renewal string
	// Rotates says that its owner renews it unasked.
	Rotates bool
	// Name is what `kubeadm certs renew` calls it, and is empty for one that it cannot renew.
	Name string
	X509 *x509.Certificate
}

// Certificates returns those that kubeadm has left on a host. No key leaves the host.
func Certificates(ctx context.Context, r host.Runner) ([]Certificate, error) {
	output, err := host.Execute(ctx, r, ssh.Command{Script: CertificatesScript, OutputLimit: 1 << 20})
	if err != nil {
		return nil, fmt.Errorf("reading the certificates: %w", err)
	}
	return ParseCertificates(output)
}

// ParseCertificates reads what CertificatesScript has printed.
func ParseCertificates(output string) ([]Certificate, error) {
	var all []Certificate
	for _, section := range strings.Split("\n"+output, "\nfile=")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		if _, embedded, found := strings.Cut(text, "client-certificate-data:"); found {
			decoded, _ := base64.StdEncoding.DecodeString(strings.Trim(embedded, " \"\n")) // judged just below
			text = string(decoded)
		}
		if strings.TrimSpace(text) == "" {
			continue // a kubeconfig that names a file
		}
		chain, err := cert.ParseCertsPEM([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		c := describeCertificate(name)
		c.Expires, c.X509 = chain[0].NotAfter, chain[0]
		all = append(all, c)
	}
	// Where etcd runs elsewhere, so does its CA.
	if !slices.ContainsFunc(all, func(c Certificate) bool { return c.Name == "etcd-server" }) {
		if i := slices.IndexFunc(all, func(c Certificate) bool { return c.Name == "apiserver-etcd-client" }); i >= 0 {
			all[i].Name, all[i].Renewal = "", "have etcd's CA issue a new one, and restart the API server"
		}
	}
	return all, nil
}

func describeCertificate(file string) Certificate {
	name := strings.TrimSuffix(path.Base(file), ".crt")
	switch {
	case strings.HasSuffix(name, "ca"):
		return Certificate{Path: file, Renewal: "kubeadm cannot renew a CA: replace it by hand, then run `kubeadm certs renew all`"}
	case strings.HasPrefix(name, "kubelet"):
		return Certificate{Path: file, Rotates: true, Renewal: "give the kubelet a new kubelet.conf from `kubeadm kubeconfig user --org system:nodes --client-name system:node:NAME`"}
	case path.Base(path.Dir(file)) == "etcd":
		name = "etcd-" + name
	}
	return Certificate{Path: file, Name: name, Renewal: "use `orchd run renew-certs`, or run `kubeadm certs renew " + name + "` there, and restart the static pods"}
}

// Hosts returns the names and addresses that the certificate is for.
func (c Certificate) Hosts() []string {
	hosts := slices.Clone(c.X509.DNSNames)
	for _, address := range c.X509.IPAddresses {
		hosts = append(hosts, address.String())
	}
	return hosts
}
