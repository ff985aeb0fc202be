package runner

import (
	"context"
	"maps"
	"slices"

	"orchd/engine/document"
)

// A PillarRequest asks for the merged pillar, or one value of it.
type PillarRequest struct {
	KeyPath string
	// ShowSecrets leaves the value unmasked.
	ShowSecrets bool
	// Offline does without the config API.
	Offline bool
}

// Pillar logs the pillar's sources and warnings, and returns the value.
func (r *Runner) Pillar(ctx context.Context, request PillarRequest) (*document.Node, error) {
	return call(ctx, r, func(w *workspace) (*document.Node, error) {
		options := w.config.PillarOptions()
		options.Offline = request.Offline
		snapshot, err := w.loadPillar(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, source := range snapshot.Sources {
			w.inform("from " + source)
		}
		for _, warning := range snapshot.Warnings {
			w.warn(warning)
		}
		if !request.ShowSecrets {
			snapshot = snapshot.Masked()
		}
		return snapshot.Get(request.KeyPath)
	})
}

// HostNames lists the configured hosts and, if the API answers, the Nodes. It logs in nowhere.
func (r *Runner) HostNames(ctx context.Context) ([]string, error) {
	return call(ctx, r, func(w *workspace) ([]string, error) {
		names := slices.Collect(maps.Keys(w.config.Hosts))
		if w.connect(ctx) == nil && w.kube != nil {
			nodes, _ := w.kube.Nodes(ctx)
			for _, node := range nodes {
				names = append(names, node.Name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), nil
	})
}
