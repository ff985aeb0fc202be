package configstate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/states/internal/kit"
	"orchd/states/internal/settings"
	"orchd/states/site"
)

func kubeadmRenewableKind(s *site.Site) kit.Kind {
	return kit.Kind{
		Name:   "kubeadm.renewable",
		Doc:    "A pre-check for kubeadm.renewed: refuses where the CA's key is not on the host or the CA has expired, and warns of a CA that soon will.",
		Scope:  state.Targeted,
		Traits: state.Looks | state.Login,
		New:    func() state.State { return &renewable{site: s} },
	}
}

type renewable struct {
	state.Probe
	Renewal `yaml:",inline"`

	site *site.Site
}

func (r *renewable) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	if leftAlone(call) {
		return kit.Satisfied("the run leaves it alone")
	}
	runner := r.site.SSH(call.Host)
	all, due, err := r.look(ctx, runner)
	if err != nil {
		return state.Verdict{}, err
	}
	for _, c := range due {
		if !slices.ContainsFunc(all, func(ca kubeadm.Certificate) bool { return signs(ca, c) }) {
			return state.Verdict{}, external(call.Host, c, "none of kubeadm's CAs has signed it")
		}
	}
	for _, ca := range all {
		if i := slices.IndexFunc(due, func(c kubeadm.Certificate) bool { return signs(ca, c) }); i >= 0 {
			if err := checkCA(ctx, runner, call, ca, due[i]); err != nil {
				return state.Verdict{}, err
			}
		}
	}
	return state.Verdict{Satisfied: true, Note: fmt.Sprintf("%d due", len(due))}, settings.CheckHost(ctx, runner, call.Host.Name)
}

func signs(ca, c kubeadm.Certificate) bool {
	return ca.X509.IsCA && c.X509.CheckSignatureFrom(ca.X509) == nil
}

func checkCA(ctx context.Context, runner host.Runner, call *state.Call, ca, due kubeadm.Certificate) error {
	const year = 365 * 24 * time.Hour
	key := keyOf(ca.Path)
	switch found, err := host.Exists(ctx, runner, key); {
	case err != nil:
		return err
	case !found:
		return external(call.Host, due, "there is no "+key)
	}
	day := ca.Expires.UTC().Format(time.DateOnly)
	if left := time.Until(ca.Expires); left <= 0 {
		return state.Permanent(fmt.Errorf("the CA %s on %s expired on %s, and orchd does not replace a CA", ca.Path, call.Host.Name, day))
	} else if left < year {
		call.Warn("the CA %s on %s expires on %s, and all that it has signed with it; orchd does not replace a CA", ca.Path, call.Host.Name, day)
	}
	return nil
}

func external(h *state.Host, c kubeadm.Certificate, sign string) error {
	return state.Permanent(fmt.Errorf("%s on %s is from an external CA (%s), so kubeadm cannot renew it; "+
		"have that CA sign the requests of `kubeadm certs generate-csr`", c.Path, h.Name, sign))
}

func keyOf(certificate string) string { return strings.TrimSuffix(certificate, ".crt") + ".key" }
