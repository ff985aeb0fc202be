package sched

import (
	"testing"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

func first(s *plan.State) *plan.State { return with(s, func(s *plan.State) { s.First = true }) }

func last(s *plan.State, after ...int) *plan.State {
	return with(s, func(s *plan.State) { s.Last, s.After = true, after })
}

func bracketed(t *testing.T, work *plan.State) *dialogue {
	return begin(t, first(once("pre", "script")), work, last(once("post", "script"), 0, 1))
}

func (d *dialogue) wantsEnding(want journal.Result) *dialogue {
	d.t.Helper()
	if got := d.wants("post/script").pending[0].(Check).Ending; got != want {
		d.t.Fatalf("the last state is told %q, want %q", got, want)
	}
	return d
}

func TestLastStateRunsHoweverTheRunEnds(t *testing.T) {
	started := func() *dialogue {
		return bracketed(t, rolling("roll", "a b", 1, "script")).wants("pre/script").do("pre/script").wants("a/script")
	}
	started().do("a/script b/script").wantsEnding(journal.OK).do("post/script").ends(journal.OK)
	started().send(Interrupt{}).do("a/script").wantsEnding(journal.Interrupted).do("post/script").ends(journal.Interrupted)
	started().abort().wantsEnding(journal.Aborted).do("post/script").ends(journal.Aborted)
	started().do("a/script b/script").fail("post/script").ends(journal.Failed)
	started().fail("a/script").wantsEnding(journal.Failed).do("post/script").ends(journal.Failed).
		resume(Undecided).wants("apply a/script").answer("apply a/script", nil).do("b/script post/script").ends(journal.OK)
}

func TestLastStateThatWasKilledRunsAgainAtTheRealEnd(t *testing.T) {
	bracketed(t, rolling("roll", "a", 1, "script")).do("pre/script").fail("a/script").answer("post/script", nil).
		resume(Undecided).answer("apply post/script", nil).answer("apply a/script", nil).
		wantsEnding(journal.OK).do("post/script").ends(journal.OK)
}

func TestFailedFirstStateStartsNoWork(t *testing.T) {
	bracketed(t, rolling("roll", "a", 1, "script")).fail("pre/script").wantsEnding(journal.Failed).do("post/script").ends(journal.Failed)
}

func TestFirstAndLastStatesWaitForRealWork(t *testing.T) {
	gated := func() *dialogue {
		d := bracketed(t, with(rolling("roll", "a", 1, "script"), func(s *plan.State) { s.Admit = []plan.Policy{{Name: "window"}} }))
		d.wants("admit 1 of 1").take("admit 1 of 1")
		return d
	}
	gated().send(Ruled{State: 1, Ruling: state.Ruling{LeaveOut: []state.Exclusion{{Host: "a"}}}}).ends(journal.Partial)
	gated().send(Ruled{State: 1, Ruling: state.Ruling{Start: []*state.Host{{Name: "a"}}}}).
		wants("pre/script").do("pre/script").wants("admit 1 of 1")
}

func TestOnChangesBetweenSteps(t *testing.T) {
	roll := func() *plan.State {
		s := rolling("roll", "a", 1, "write cordon restart")
		s.Partitions[0].Tasks[0].Steps[2].OnChanges = []int{2}
		return withCleanup(s)
	}
	begin(t, roll()).do("a/write a/cordon").wants("a/restart")

	unchanged := func(d *dialogue) *dialogue {
		return d.send(Checked{ID: d.take("a/write").(Check).ID, Verdict: state.Verdict{Satisfied: true}})
	}
	unchanged(begin(t, roll())).do("a/cordon").wants("a/tidy")

	// The resume finds the file already written, and must still restart.
	d := begin(t, roll()).do("a/write").fail("a/cordon").answer("undo a/cordon", nil).do("a/tidy").ends(journal.Failed).resume(Undecided)
	unchanged(d).do("a/cordon").wants("a/restart")
}
