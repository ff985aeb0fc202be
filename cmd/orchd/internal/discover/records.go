package discover

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/site"
)

// A history is what the cluster remembers of a host, beside what is wanted of it now.
type history struct {
	kube.Record
	// wanted is the revision of the host's present spec. It is known only if one was recorded.
	wanted kube.Revision
	// unreadable is why the record could not be read, and keyless why wanted could not be worked out.
	unreadable, keyless error
}

// Managed reports whether updates cover the host. In a cluster they pass by spares, and hosts of no known role.
func Managed(h *state.Host, inCluster bool) bool { return !inCluster || len(h.Roles) > 0 }

// readHistories asks the API at most once each for the ledger and the key, however many hosts there are.
func readHistories(ctx context.Context, client *kube.Client, findings []*finding) {
	ledger := sync.OnceValues(func() (kube.Ledger, error) { return client.Ledger(ctx) })
	key := sync.OnceValues(func() (kube.RevisionKey, error) { return client.RevisionKey(ctx) })
	revisions := map[string]kube.Revision{}
	for _, f := range findings {
		if !Managed(f.host, true) {
			continue
		}
		f.history = &history{}
		if f.node != nil {
			f.history.Record = f.node.Record()
		} else if entries, err := ledger(); err != nil {
			f.history.unreadable = err
		} else {
			f.history.Record, f.history.unreadable = entries.Record(f.host.Name)
		}
		if len(f.goal.Digests) == 0 || f.history.Revision.ID == "" {
			continue
		}
		secret, err := key()
		if _, known := revisions[f.host.Group]; !known {
			revisions[f.host.Group] = secret.Revision(f.goal.Digests)
		}
		f.history.wanted, f.history.keyless = revisions[f.host.Group], err
	}
}

// excludePins asks again what is pending on the hosts that have more than the common pins. A host's group
// may depend on its first answer; and to strike the pins from that would leave what only their upgrade brings in.
func excludePins(ctx context.Context, s *site.Site, findings []*finding, common int) {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, f := range findings {
		if f.report == nil || len(f.report.Pending) == 0 || len(f.goal.pins) == common {
			continue
		}
		group.Go(func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, packagesTimeout)
			defer cancel()
			if f.report.Pending, err = host.Pending(ctx, s.SSH(f.host), f.goal.pins, false); err != nil {
				f.report.PendingUnknown = err.Error()
			}
			return nil
		})
	}
	_ = group.Wait() // each failure is in its report
}
