package runner

import (
	"context"
	"slices"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/compile"
	"orchd/engine/state"
)

// A StatusRequest asks how some hosts stand.
type StatusRequest struct {
	Selection
	// Packages also refreshes the package indexes, and counts pending packages.
	Packages bool
}

// Status says which groups and nodes need an update, and why. It takes no lock.
func (r *Runner) Status(ctx context.Context, request StatusRequest) (view.Status, error) {
	return call(ctx, r, func(w *workspace) (none view.Status, _ error) {
		if err := w.connect(ctx); err != nil {
			return none, err
		}
		hosts, err := w.managedHosts(ctx, &job{Request: Request{Selection: request.Selection}, needs: compile.Needs{Packages: request.Packages}})
		if err != nil {
			return none, err
		}
		if request.Limit == "" && len(request.Groups) == 0 {
			w.writeTextfile(hosts)
		}
		return view.NewStatus(hosts, w.masker.Mask), nil
	})
}

// managedHosts fills in the pillar of a job without an orchestration, and returns the selected hosts that updates cover.
func (w *workspace) managedHosts(ctx context.Context, j *job) (hosts []*state.Host, err error) {
	if j.pillar, err = w.loadPillar(ctx, w.config.PillarOptions()); err != nil {
		return nil, err
	}
	if err := j.parsePillar(w.catalog); err != nil {
		return nil, err
	}
	for _, warning := range j.pillar.Warnings {
		w.warn(warning)
	}
	if hosts, err = w.discover(ctx, j); err != nil {
		return nil, err
	}
	hosts, err = compile.Select(compile.Inputs{Hosts: hosts, Groups: j.groups, OnlyGroups: j.Groups, Limit: j.Limit})
	return slices.DeleteFunc(hosts, func(h *state.Host) bool { return !discover.Managed(h, w.kube != nil) }), err
}
