package sched

import (
	"testing"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

func recoverable(hosts string, batch int) *plan.State {
	s := rolling("roll", hosts, batch, "cordon script uncordon")
	for _, task := range s.Partitions[0].Tasks {
		task.Recover = steps("revert check")
	}
	return s
}

// seen adds what the driver writes at the end of a run.
func (d *dialogue) seen() *dialogue {
	d.records = append(d.records, journal.Record{Event: journal.RunFinished})
	return d
}

func (d *dialogue) wantsHost(held, recovered bool) *dialogue {
	d.t.Helper()
	if task := journal.Fold(d.records).Task("roll", "a"); task.Held != held || task.Recovered != recovered {
		d.t.Fatalf("held %v and recovered %v; want %v and %v", task.Held, task.Recovered, held, recovered)
	}
	return d
}

func TestRecovery(t *testing.T) {
	failed := func() *dialogue {
		return begin(t, recoverable("a b", 1)).do("a/cordon").fail("a/script").wants("a/revert")
	}
	failed().do("a/revert a/check").ends(journal.Failed).wantsHost(false, true).
		seen().resume(Undecided).do("a/cordon a/script a/uncordon").wants("b/cordon")

	// A crash finishes the recovery, and does not try the change again.
	failed().do("a/revert").resume(Undecided).do("a/check").ends(journal.Failed).wantsHost(false, true).resume(Undecided).ends(journal.Failed)

	failed().fail("a/revert").ends(journal.Failed).wantsHost(true, false).
		seen().resume(Undecided).answer("apply a/revert", nil).do("a/check").ends(journal.Failed).wantsHost(false, true)

	failed().abort().ends(journal.Aborted).wantsHost(true, false)
}

func TestNoRecoveryOfAHostThatWasNotChanged(t *testing.T) {
	begin(t, recoverable("a", 1)).fail("a/cordon").answer("undo a/cordon", nil).ends(journal.Failed).wantsHost(false, false)
}

func TestNoHostStartsDuringARecovery(t *testing.T) {
	begin(t, recoverable("a b c", 2)).do("a/cordon").fail("a/script").do("b/cordon b/script b/uncordon").wants("a/revert")
}

func TestResumePutsNoHostBackOnOldEvidence(t *testing.T) {
	begin(t, rolling("roll", "a", 1, "cordon reboot probe record uncordon")).do("a/cordon a/reboot a/probe").fail("a/record").ends(journal.Failed).
		resume(Undecided).wants("a/probe").do("a/probe").answer("apply a/record", nil).do("a/uncordon").ends(journal.OK)
}

func TestAHostFoundUnfitInServiceIsProvedAgain(t *testing.T) {
	begin(t, rolling("roll", "a b", 1, "cordon health reboot probe script uncordon watch")).
		do("a/cordon a/health a/reboot a/probe a/script a/uncordon").answer("a/watch", state.ErrUnfit).ends(journal.Failed).wantsHost(true, false).
		resume(Undecided).wants("a/probe").do("a/probe a/uncordon a/watch").wants("b/cordon")
}
