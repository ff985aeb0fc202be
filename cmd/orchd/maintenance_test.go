package main

import "testing"

func TestRunsPassByANodeInMaintenance(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1"))
	a.orchd(2, "maintenance", "start", "worker9").says("worker9")
	a.orchd(2, "maintenance", "begin", "worker2").says("say start or end")
	a.orchd(0, "maintenance", "start", "worker2", "--reason", "new $(disks)", "by=the night shift").neverSays("Still cordoned")
	a.wantCordons("worker2")

	other := a.elsewhere()
	a.orchd(0, "status", "--check", other).says("by the night shift: new $(disks)", "orchd maintenance end worker2")
	a.orchd(0, "run", "update", "max_down=0", other).says("worker2 is passed by")
	a.wantReboots("worker1", "worker3")
	a.orchd(0, "run", a.write("own.yaml", "states: {s: {target: '*', cmd.run: logger here}}"))
	a.orchd(0, "abort")
	a.wantCordons("worker2")

	a.orchd(0, "maintenance", "end", "worker2", other)
	a.wantCordons()
	a.wantStale("reboot needed", "worker2")
}

func TestTheQuorumDoesNotCountOnAControlPlaneInMaintenance(t *testing.T) {
	a := newCluster(t, size(3, 2))
	a.orchd(0, "maintenance", "start", "cp3")
	const noSpare = "with cp3 in maintenance it has no member to spare"
	a.orchd(3, "run", "update").says(noSpare)
	a.orchd(3, "maintenance", "start", "cp1").says(noSpare)
	a.orchd(1, "run", "defrag", "force=true").says(noSpare)
	a.orchd(3, "remove", "cp1").says("orchd maintenance end cp3")
	a.orchd(0, "run", "update", "--group", "workers")
	a.wantReboots("worker1", "worker2")
}

func TestRestartIsRefusedWhereASelectedNodeLacksTheUnit(t *testing.T) {
	a := newCluster(t, workersOnly)
	a.onHost("worker1", "mkdir -p /etc/systemd/system && touch /etc/systemd/system/edge.service")
	a.orchd(3, "run", "restart", "unit=edge").says("the host has no unit edge")
	a.wantUntouched()
	a.orchd(0, "run", "restart", "unit=edge", "--limit", "worker1").says("restarted edge")
	a.wantCordons()
}
