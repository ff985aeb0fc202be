package upgradestate

import (
	"context"
	"sync"
	"time"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/upgrade"
)

// tellProgress says what kubeadm is waiting for, until stop is called.
func tellProgress(ctx context.Context, shell host.Runner, reporter state.Reporter) (stop func()) {
	const interval = 2 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	var telling sync.WaitGroup
	telling.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			// The step itself reports a host that does not answer.
			if component, _ := upgrade.Awaited(ctx, shell); component != "" {
				reporter.Waiting("kubeadm, which waits for the new %s", component)
			}
		}
	})
	return func() {
		cancel()
		telling.Wait()
	}
}
