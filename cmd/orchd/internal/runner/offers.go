package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/state"
	"orchd/modules/kubeadm/upgrade"
	"orchd/orch"
)

// Offers answers a request for an upgrade that names no version: it plans the one to each version on offer.
// It returns nil for any other request.
func (r *Runner) Offers(ctx context.Context, request Request) (*view.Offers, error) {
	offers, err := call(ctx, r, func(w *workspace) (*view.Offers, error) {
		if !w.lacksOnlyVersion(request) {
			return nil, nil //nolint:nilnil // Plan says what is wrong with it
		}
		return w.findOffers(ctx)
	})
	if offers == nil || err != nil {
		return nil, err
	}
	args := slices.DeleteFunc(slices.Clone(request.Args), func(arg string) bool { return strings.HasPrefix(arg, "chain=") })
	for i := range offers.Versions {
		offer := &offers.Versions[i]
		request.Args = slices.Concat(args, offer.Args)
		proposal, err := r.Plan(ctx, request)
		if failure, ok := errors.AsType[*Error](err); ok && failure.Kind == Refused {
			offer.Blockers = []string{failure.Message}
			continue
		} else if err != nil {
			return nil, err
		}
		offer.Blockers, offer.Warnings = proposal.Outline.Refusals, proposal.Outline.Warnings
		offer.Ready = len(offer.Blockers) == 0
	}
	return offers, nil
}

func (w *workspace) lacksOnlyVersion(request Request) bool {
	orchestration, err := compile.Load(request.Orchestration, orch.Files, w.config.Hooks, w.catalog)
	if err != nil {
		return false
	}
	defaults, _ := w.defaultsFor(orchestration)
	if slices.ContainsFunc(defaults, func(arg string) bool { return strings.HasPrefix(arg, "version=") }) {
		return false
	}
	params, err := orchestration.Bind(append(slices.Clip(request.Args), "version=1.0.0"))
	return err == nil && orchestration.Needs(params).Upgrade != nil
}

func (w *workspace) findOffers(ctx context.Context) (*view.Offers, error) {
	if err := w.connect(ctx); err != nil {
		return nil, err
	}
	hosts, err := w.discover(ctx, &job{Request: Request{Selection: Selection{Limit: "*"}}})
	if err != nil {
		return nil, err
	}
	current, _ := discover.ControlPlaneVersions(hosts)
	if current == nil {
		return nil, withKind(Refused, errors.New("the control planes' version cannot be told; see `orchd status`"))
	}
	versions, end := discover.Offers(ctx, w.site, hosts, current)
	offers := &view.Offers{Current: current.String(), Versions: []view.Offer{}, End: w.masker.Mask(end.Error())}
	for _, version := range versions {
		target := upgrade.Oldest(version)
		lacks := func(h *state.Host) bool { return h.Node && h.Facts["kubelet_version"] != version }
		skips := func(h *state.Host) bool {
			kubelet := upgrade.Oldest(h.Facts["kubelet_version"])
			return kubelet != nil && kubelet.Minor()+1 < target.Minor()
		}
		offer := view.Offer{Version: version, Args: []string{"version=" + version}, Blockers: []string{}, Warnings: []string{}}
		if current.Minor()+1 < target.Minor() || slices.ContainsFunc(hosts, skips) {
			offer.Args = append(offer.Args, "chain=true")
		}
		if version != offers.Current || slices.ContainsFunc(hosts, lacks) {
			offers.Versions = append(offers.Versions, offer)
		}
	}
	return offers, ctx.Err()
}
