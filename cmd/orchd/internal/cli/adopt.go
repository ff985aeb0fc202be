package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/discover"
	"orchd/cmd/orchd/internal/view"
	"orchd/engine/state"
	"orchd/modules/kube"
)

// parallelAdoptions bounds the Nodes that are patched at once.
const parallelAdoptions = 16

func (a *app) adoptCommand() *cobra.Command {
	r := &request{}
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Record the nodes as already matching the current spec",
		Long: "Record the current revision of the spec on the nodes, on your word that they have it. No host is changed.\n" +
			"The other reasons for an update stay.",
		Example: "  orchd adopt\n  orchd adopt --group ingress",
		Args:    cobra.NoArgs,
		RunE: a.interruptible(func(ctx context.Context, _ []string) error {
			return a.withLockedCluster(ctx, "adopt", func(w *workspace) error { return w.adopt(ctx, r) })
		}),
	}
	r.addFlags(cmd)
	return cmd
}

func (w *workspace) adopt(ctx context.Context, r *request) error {
	// That run would go on to record the revision of its own pillar.
	if err := w.checkNoUnfinishedRun(); err != nil {
		return err
	}
	hosts, err := w.survey(ctx, r)
	if err != nil {
		return err
	}
	hosts = slices.DeleteFunc(hosts, func(h *state.Host) bool { return len(r.wanted[h.Group].Digests) == 0 })
	adopted, err := w.recordRevisions(ctx, hosts, r.wanted)
	if err != nil {
		return err
	}
	if w.output == jsonOutput {
		return withCode(exitFailed, view.WriteJSON(w.stdout, adopted))
	}
	return withCode(exitFailed, view.WriteAdoption(w.stdout, adopted))
}

func (w *workspace) recordRevisions(ctx context.Context, hosts []*state.Host, wanted discover.Wanted) (view.Adoption, error) {
	adopted := view.Adoption{Nodes: []view.AdoptedNode{}}
	if len(hosts) == 0 {
		return adopted, nil
	}
	key, err := w.kube.EnsureRevisionKey(ctx)
	if err != nil {
		return adopted, withCode(exitRefused, err)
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
		return adopted, withCode(exitFailed, fmt.Errorf("%w; some nodes may be adopted already, and it is safe to run this again", err))
	}
	return adopted, nil
}
