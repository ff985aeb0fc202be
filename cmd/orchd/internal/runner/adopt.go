package runner

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/state"
	"orchd/modules/kube"
)

// parallelAdoptions bounds the Nodes that are patched at once.
const parallelAdoptions = 16

// Adopt records the current revision of the spec on the nodes, and changes no host.
func (r *Runner) Adopt(ctx context.Context, only Selection) (view.Adoption, error) {
	return callLocked(ctx, r, "adopt", func(w *workspace) (none view.Adoption, _ error) {
		// That run would go on to record the revision of its own pillar.
		if err := w.checkNoUnfinishedRun(); err != nil {
			return none, err
		}
		j := &job{Request: Request{Selection: only}}
		hosts, err := w.managedHosts(ctx, j)
		if err != nil {
			return none, err
		}
		hosts = slices.DeleteFunc(hosts, func(h *state.Host) bool { return len(j.wanted[h.Group].Digests) == 0 })
		return w.recordRevisions(ctx, hosts, j.wanted)
	})
}

func (w *workspace) recordRevisions(ctx context.Context, hosts []*state.Host, wanted discover.Wanted) (view.Adoption, error) {
	adopted := view.Adoption{Nodes: []view.AdoptedNode{}}
	if len(hosts) == 0 {
		return adopted, nil
	}
	key, err := w.kube.EnsureRevisionKey(ctx)
	if err != nil {
		return adopted, withKind(Refused, err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelAdoptions)
	for _, h := range hosts {
		revision, record := key.Revision(wanted[h.Group].Digests), w.kube.RecordOnNode
		if !h.Node {
			record = w.kube.RecordInLedger
		}
		group.Go(func() error { return record(ctx, h.Name, kube.Adopted(revision)) })
		adopted.Nodes = append(adopted.Nodes, view.AdoptedNode{Name: h.Name, Group: h.Group, Revision: revision.ID})
	}
	if err := group.Wait(); err != nil {
		return adopted, withKind(Failed, fmt.Errorf("%w; some nodes may be adopted already, and it is safe to run this again", err))
	}
	return adopted, nil
}
