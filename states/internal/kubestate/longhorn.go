package kubestate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"orchd/engine/state"
	"orchd/modules/kube"
	"orchd/modules/kube/forecast"
)

// rebuilding says why no Node that runs Longhorn may start now, or "". It reads the volumes only where one might.
func (p *budgetsAllow) rebuilding(ctx context.Context, client *kube.Client, queue *state.Queue) string {
	matters := false
	// Admit reports a cluster that cannot be read.
	_ = client.Foresee(ctx, p.surge, func(c forecast.Cluster) {
		runs := func(h *state.Host) bool { return c.RunsLonghorn(h.Name) }
		matters = slices.ContainsFunc(queue.Candidates, runs) && !slices.ContainsFunc(queue.InFlight, runs)
	})
	if !matters || p.longhornUnseen {
		return ""
	}
	switch volume, err := client.RebuildingVolume(ctx, queue.Run.Started); {
	case errors.Is(err, kube.ErrLonghornUnseen):
		p.longhornUnseen = true
		queue.Warn("Longhorn's Nodes go one at a time, but may go before its volumes are healthy again: %v", err)
	case err != nil:
		return fmt.Sprintf("Longhorn's volumes cannot be read: %v", err)
	case volume != "":
		return fmt.Sprintf("Longhorn's volume %s is degraded", volume)
	}
	return ""
}
