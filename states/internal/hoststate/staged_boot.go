package hoststate

import (
	"context"
	"fmt"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/states/site"
)

// The keys of a reboot's memo on a host that has an update staged.
const (
	memoBooted = "booted"
	memoStaged = "staged"
)

// noteStaged adds to the memo of a reboot what checkStagedBooted needs.
func noteStaged(ctx context.Context, h *state.Host, conn connection, verdict state.Verdict) (state.Verdict, error) {
	if !hasUpdater(h) {
		return verdict, nil
	}
	deployments, err := host.ReadDeployments(ctx, conn)
	if err == nil && deployments.Staged() {
		verdict.Note += " into " + deployments.Next
		verdict.Memo[memoBooted], verdict.Memo[memoStaged] = deployments.Booted, deployments.Next
	}
	return verdict, err
}

// checkStagedBooted fails if the boot loader, or a health check of the system's own, fell back to the old system.
func checkStagedBooted(ctx context.Context, call *state.Call, conn connection) error {
	before := host.Deployments{Booted: call.Memo[memoBooted], Next: call.Memo[memoStaged]}
	if !before.Staged() {
		return nil
	}
	// The updater's daemon may start later than sshd.
	return site.Poll(ctx, call, func() error {
		now, err := host.ReadDeployments(ctx, conn)
		if err == nil && !now.Fulfils(before) {
			err = state.Permanent(fmt.Errorf("%s came back on %s, although %s was staged; look at its journal of the last boots", call.Host.Name, now.Booted, before.Next))
		}
		return err
	})
}
