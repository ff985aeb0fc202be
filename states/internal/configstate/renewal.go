package configstate

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"orchd/modules/host"
	"orchd/modules/kubeadm"
)

// apiServerCertificate is kubeadm's name for the one that takes new names.
const apiServerCertificate = "apiserver"

// Renewal holds the arguments that say which certificates are due.
type Renewal struct {
	Within time.Duration `yaml:"within" doc:"Renew what expires so soon."`
	Force  bool          `yaml:"force" doc:"Renew all."`
	SANs   []string      `yaml:"sans" doc:"Names and addresses to add to the API server's certificate."`
}

// Validate refuses a name that no certificate can hold.
func (r *Renewal) Validate() error { return validateNames(r.SANs) }

func validateNames(names []string) (faults error) {
	for _, name := range names {
		switch address, err := netip.ParseAddr(name); {
		case err == nil && address.Unmap().WithZone("").String() != name:
			faults = errors.Join(faults, fmt.Errorf("sans: write %s as %s", name, address.Unmap().WithZone("")))
		case err != nil && len(validation.IsDNS1123Subdomain(name)) > 0 && len(validation.IsWildcardDNS1123Subdomain(name)) > 0:
			faults = errors.Join(faults, fmt.Errorf("sans: %q is neither an IP address nor a DNS name in lower case", name))
		}
	}
	return faults
}

// look returns all of a host's certificates, and those that are due.
func (r *Renewal) look(ctx context.Context, runner host.Runner) (all, due []kubeadm.Certificate, err error) {
	all, err = kubeadm.Certificates(ctx, runner)
	for _, c := range all {
		if c.Name != "" && (r.Force || time.Until(c.Expires) < r.Within || len(r.newNames(c)) > 0) {
			due = append(due, c)
		}
	}
	return all, due, err
}

func (r *Renewal) newNames(c kubeadm.Certificate) []string {
	if c.Name != apiServerCertificate {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.SANs), func(name string) bool { return slices.Contains(c.Hosts(), name) })
}

func namesOf(certificates []kubeadm.Certificate) []string {
	names := make([]string, len(certificates))
	for i, c := range certificates {
		names[i] = c.Name
	}
	return names
}
