package memberstate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/site"
)

func kubeadmCertificatesKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.certificates",
		Doc:    "Fails if one of the cluster's certificates on the host has expired, and warns of those that soon will.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &certificates{site: s, WarnWithin: 30 * 24 * time.Hour} },
	}
}

type certificates struct {
	state.Probe

	WarnWithin time.Duration `yaml:"warn_within" doc:"Warn of certificates that expire so soon."`

	site *site.Site
}

func (c *certificates) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	found, err := kubeadm.Certificates(ctx, c.site.SSH(call.Host))
	if err != nil {
		return state.Verdict{}, err
	}
	var expired, expiring []string
	for _, certificate := range found {
		day := certificate.Expires.UTC().Format(time.DateOnly)
		switch left := time.Until(certificate.Expires); {
		case left <= 0:
			expired = append(expired, fmt.Sprintf("the certificate %s on %s expired on %s: %s", certificate.Path, call.Host.Name, day, certificate.Renewal))
		case left < c.WarnWithin && !certificate.Rotates:
			expiring = append(expiring, fmt.Sprintf("the certificate %s on %s expires on %s: %s", certificate.Path, call.Host.Name, day, certificate.Renewal))
		}
	}
	if len(expired) > 0 {
		return state.Verdict{}, state.Permanent(errors.New(strings.Join(expired, "\n")))
	}
	// They were mostly made together, so one warning serves.
	switch {
	case len(expiring) == 1:
		call.Warn("%s", expiring[0])
	case len(expiring) > 1:
		call.Warn("%s; so do %d more within %d days, and `kubeadm certs renew all` renews them", expiring[0], len(expiring)-1, c.WarnWithin/(24*time.Hour))
	}
	return kit.Satisfied(fmt.Sprintf("%d valid", len(found)))
}
