//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

// The worker joins again at the end, so the lab needs no reset.
func TestRemovedWorkerStaysAwayUntilItIsJoined(t *testing.T) {
	l := lab.Open(t)
	l.ListHosts("{worker3: {roles: [worker]}}")
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.Orchd(0, "run", "orch/removal.yaml", "target=worker3")
	wantNoNode(t, l, "worker3")
	l.AwaitOff("worker3")
	l.Boot("worker3")
	wantWiped(t, l, "worker3")
	wantNoNode(t, l, "worker3")
	if plan := l.Orchd(0, "plan", "removal", "target=worker2"); strings.Contains(plan.Stdout, "kubeadm.join") {
		t.Error("the removed host was picked as a spare")
	}

	l.Orchd(0, "run", "orch/join.yaml", "target=worker3")
	wantHeir(t, l, "worker3", before["worker3"])
	wantReboots(t, watcher)
}
