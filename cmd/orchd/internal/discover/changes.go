package discover

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/site"
)

// KeptRuns maps each host that can be asked to the runs of which it has kept something for a rollback.
func KeptRuns(ctx context.Context, s *site.Site, hosts []*state.Host) (map[string][]string, error) {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *state.Host) bool { return !h.Up || h.LoginError != "" })
	runs := make([][]string, len(hosts))
	err := eachHost(ctx, hosts, func(ctx context.Context, i int, h *state.Host) (err error) {
		runs[i], err = host.UndoRuns(ctx, s.SSH(h))
		return err
	})
	kept := map[string][]string{}
	for i, h := range hosts {
		kept[h.Name] = runs[i]
	}
	return kept, err
}

// NoteChanges fills in which of the hosts still hold changes of the run. One that the run has broken
// counts as down, even while its Node is Ready.
func NoteChanges(ctx context.Context, s *site.Site, hosts []*state.Host, run string) error {
	broken := make([]string, len(hosts))
	err := eachHost(ctx, hosts, func(ctx context.Context, i int, h *state.Host) error {
		undo, err := host.ReadUndo(ctx, s.SSH(h), run)
		if err != nil || !undo.Pending() {
			return err
		}
		h.ChangedBy = run
		if unit := undo.Stopped(); unit != "" {
			broken[i] = unit + " is not running"
		} else if err := checkControlPlane(ctx, s, h); err != nil {
			broken[i] = err.Error()
		}
		return nil
	})
	for i, h := range hosts {
		if h.Down == "" {
			h.Down = broken[i]
		}
	}
	return err
}

func checkControlPlane(ctx context.Context, s *site.Site, h *state.Host) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if h.HasRole(state.RoleEtcd) {
		if err := s.CheckMember(ctx, h); err != nil {
			return err
		}
	}
	client, noCluster := s.Kube()
	if noCluster != nil || !h.HasRole(state.RoleControlPlane) {
		return nil //nolint:nilerr // without a cluster there is no API server
	}
	servers, err := client.APIServers(ctx)
	if err != nil {
		return err
	}
	return client.ProbeAPIServer(ctx, servers[h.Name], "/readyz", s.SSH(h).Dial)
}

func eachHost(ctx context.Context, hosts []*state.Host, do func(context.Context, int, *state.Host) error) error {
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, h := range hosts {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, packagesTimeout)
			defer cancel()
			if err := do(ctx, i, h); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
			return nil
		})
	}
	return group.Wait()
}
