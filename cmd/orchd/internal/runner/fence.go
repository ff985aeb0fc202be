package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/cmd/orchd/internal/discover"
	"orchd/engine/state"
	"orchd/modules/ssh"
	"orchd/states/site"
)

const (
	// tellTimeout bounds telling one host of the lock's generation. One that is silent learns of it with the next command.
	tellTimeout     = 10 * time.Second
	tellConcurrency = 64
)

// An announcement is how far a new holder has come in making itself known.
type announcement struct {
	// generation is the one with which it began.
	generation  int64
	clusterTold bool
}

// fenceOffEarlierHolders has all commands carry the lock's generation. If an earlier holder may only be
// frozen, it also tells every Node and host, since nobody knows which of them that one is about to change.
func (l *locks) fenceOffEarlierHolders(ctx context.Context, fence site.Lock, hosts []*state.Host) error {
	l.fence, l.w.overtaken = fence, nil
	l.w.site.Fence(fence)
	if !l.unannounced() {
		return nil
	}
	l.announcement.generation, _, _ = fence.Generation()
	if l.lease != nil {
		nodes, err := l.lease.AnnounceToCluster(ctx)
		if l.announcement.clusterTold = err == nil; err != nil && ctx.Err() == nil {
			l.w.warn(fmt.Sprintf("if an earlier run is only frozen, it may yet change a Node once: %v", err))
		}
		hosts = union(hosts, discover.Listed(l.w.configuredHosts(), nodes))
	}
	if !l.discovers {
		l.tell(ctx, hosts)
		l.finishAnnouncing(ctx, hosts)
	}
	return ctx.Err()
}

// unannounced is always true of claims, which keep no record of how the last holder ended.
func (l *locks) unannounced() bool { return l.claims != nil || l.lease != nil && l.lease.Unannounced() }

// union leaves out those of more whose names are among hosts.
func union(hosts, more []*state.Host) []*state.Host {
	named := map[string]bool{}
	for _, h := range hosts {
		named[h.Name] = true
	}
	return slices.Concat(hosts, slices.DeleteFunc(more, func(h *state.Host) bool { return named[h.Name] }))
}

// finishAnnouncing follows a command on each of the hosts. If one made the generation grow, the others hear it again.
func (l *locks) finishAnnouncing(ctx context.Context, hosts []*state.Host) {
	if l.discovers = false; !l.unannounced() {
		return
	}
	if now, _, _ := l.fence.Generation(); now != l.announcement.generation {
		l.tell(ctx, hosts)
	}
	if l.announcement.clusterTold && ctx.Err() == nil {
		l.lease.SetAnnounced()
	}
}

func (l *locks) tell(ctx context.Context, hosts []*state.Host) {
	var group errgroup.Group
	group.SetLimit(tellConcurrency)
	for _, h := range hosts {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, tellTimeout)
			defer cancel()
			_, _ = l.w.site.SSH(h).Run(ctx, ssh.Command{Script: ":"}) // the step that needs the host says what is wrong with it
			return nil
		})
	}
	_ = group.Wait()
}

func (w *workspace) explainOvertaken() error {
	err := fmt.Errorf("%w; this run has stopped at once, and has put nothing back", w.overtaken)
	if w.outcome.Run == "" {
		return err
	}
	return fmt.Errorf("%w; `orchd show %s` says how far it came, and a new run finishes the nodes that are still cordoned", err, w.outcome.Run)
}
