package sched

import (
	"errors"
	"testing"

	"orchd/engine/journal"
)

// failGone fails a step's check on a host that has departed.
func (d *dialogue) failGone(name string) *dialogue {
	d.send(Checked{ID: d.take(name).(Check).ID, Err: errors.New("no answer"), Departure: "it is gone"})
	return d
}

func (d *dialogue) resumeWithoutA() *dialogue {
	d.t.Helper()
	d.crash().machine.KnowDeparted(map[string]string{"a": "it is gone"})
	if err := d.machine.Resume(Undecided); err != nil {
		d.t.Fatal(err)
	}
	return d.collect()
}

func TestAHostThatDepartsUnchangedIsLeftOutAcrossCrashes(t *testing.T) {
	gone := func() *dialogue {
		return begin(t, rolling("roll", "a b", 1, "cordon script uncordon")).do("a/cordon").failGone("a/script")
	}
	gone().answer("undo a/cordon", errors.New("no answer")).do("b/cordon b/script b/uncordon").ends(journal.Partial)
	gone().resume(Undecided).answer("undo a/cordon", nil).resume(Undecided).do("b/cordon b/script b/uncordon").ends(journal.Partial)
}

func TestAHostThatDepartsAfterItsChangeStopsTheRunOnce(t *testing.T) {
	begin(t, rolling("roll", "a b", 1, "cordon reboot probe uncordon")).do("a/cordon a/reboot").failGone("a/probe").ends(journal.Failed).
		seen().resumeWithoutA().wants("b/cordon").resumeWithoutA().do("b/cordon b/reboot b/probe b/uncordon").ends(journal.Partial)
}

func TestAResumeGivesUpTheRecoveryOfAHostThatHasDeparted(t *testing.T) {
	begin(t, recoverable("a b", 1)).do("a/cordon").fail("a/script").wants("a/revert").
		resumeWithoutA().do("b/cordon b/script b/uncordon").ends(journal.Partial)
}

func TestAHostThatWasThroughIsNotLeftOut(t *testing.T) {
	begin(t, rolling("roll", "a b", 1, "script")).do("a/script").resumeWithoutA().do("b/script").ends(journal.OK)
}
