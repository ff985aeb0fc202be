//go:build e2e

package e2e

import (
	"testing"

	"orchd/cmd/internal/lab"
)

func TestRunsPassByANodeInMaintenanceEvenWhileItIsOff(t *testing.T) {
	l := openLong(t)
	before, watcher := marksOnNodes(t, l), l.Watch()

	wantKills(t, l.OrchdUnderQuickKills(1, "maintenance", "start", "cp3", "--reason", "new disks"))
	wantNoChange(t, l, "maintenance", "start", "cp3")
	wantSaid(t, l.Orchd(3, "maintenance", "start", "cp2"), "with cp3 in maintenance it has no member to spare")
	l.On("cp3", "systemctl", "poweroff")
	l.AwaitOff("cp3")

	l.LoseAdminNode()
	l.RequireReboot("worker1")
	wantSaid(t, l.Orchd(0, "run", update), "cp3 is passed by", "new disks")
	wantReboots(t, watcher, "worker1")
	wantSaid(t, l.Orchd(0, "status", "--check"), "orchd maintenance end cp3", "2 of 3 members healthy")
	l.Orchd(1, "maintenance", "end", "cp3", "validate_timeout=2s")

	l.Boot("cp3")
	wantKills(t, l.OrchdUnderQuickKills(2, "maintenance", "end", "cp3"))
	wantNoChange(t, l, "maintenance", "end", "cp3")
	wantMarks(t, l, before, butForHistory)
}

func TestRestartSurvivesBeingKilled(t *testing.T) {
	l := openLong(t)
	starts := func() map[string]string {
		all := map[string]string{}
		for _, node := range lab.Nodes {
			all[node] = l.On(node, "sh", "-c", "journalctl -b -u containerd | grep -c 'Started containerd'")
		}
		return all
	}
	before, startsBefore, watcher := marksOnNodes(t, l), starts(), l.Watch()

	wantSaid(t, l.Orchd(3, "run", "restart", "unit=containerdd"), "the host has no unit containerdd")
	wantKills(t, l.OrchdUnderKills(3, "run", "restart", "unit=containerd"))
	for node, count := range starts() {
		if number(t, count) != number(t, startsBefore[node])+1 {
			t.Errorf("containerd on %s had started %s times, and now has %s times", node, startsBefore[node], count)
		}
	}
	wantReboots(t, watcher)
	wantMarks(t, l, before, butForHistory)
}
