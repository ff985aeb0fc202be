package hoststate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"orchd/engine/state"
	"orchd/modules/ssh"
	"orchd/states/site"
)

const (
	discardTimeout     = 5 * time.Second
	discardConcurrency = 128
)

// DiscardReceipts removes the receipts of a run that has ended for good, from the admin node and from
// the hosts. A host that is out of reach, as one that the run powered off, is no error.
func DiscardReceipts(ctx context.Context, s *site.Site, run *state.Run) error {
	return discardReceipts(ctx, siteMachines{s}, run)
}

func discardReceipts(ctx context.Context, m machines, run *state.Run) error {
	if run.ID == "" { // the empty prefix would match every run's receipts
		return nil
	}
	var group errgroup.Group
	group.SetLimit(discardConcurrency)
	for _, h := range run.HostsWith(state.LeavesReceipts) {
		if !h.Up || h.LoginError != "" {
			continue
		}
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, discardTimeout)
			defer cancel()
			err := m.connect(h).DiscardReceipts(ctx, run.ID)
			if err == nil || errors.Is(err, ssh.ErrUnreachable) || ctx.Err() != nil {
				return nil
			}
			return fmt.Errorf("remove the receipts on %s: %w", h.Name, err)
		})
	}
	return errors.Join(m.admin().Discard(run.ID), group.Wait())
}
