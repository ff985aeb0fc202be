package sched

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

const update = "cordon drain reboot probe uncordon"

func withCleanup(s *plan.State) *plan.State {
	for _, task := range s.Partitions[0].Tasks {
		task.Cleanup = steps("tidy")
	}
	return s
}

func TestBatchIsASlidingWindow(t *testing.T) {
	begin(t, rolling("roll", "a b c d", 2, "script")).wants("a/script, b/script").
		do("b/script").wants("a/script, c/script").
		do("c/script").wants("a/script, d/script").
		do("a/script d/script").ends(journal.OK)
}

func TestPartitionsRollOneAfterAnother(t *testing.T) {
	roll := rolling("roll", "a b", 2, "script")
	roll.Partitions = append(roll.Partitions, partition("c d", 1, steps("script")))
	begin(t, roll).do("a/script").wants("b/script").do("b/script").wants("c/script")
}

func TestCanaryGoesAloneAndItsFailureStopsAll(t *testing.T) {
	roll := func() *plan.State {
		return with(rolling("roll", "a b c", 2, "script"), func(s *plan.State) { s.Partitions[0].Canary, s.MaxFailures = 1, 2 })
	}
	begin(t, roll()).wants("a/script").do("a/script").wants("b/script, c/script")
	begin(t, roll()).fail("a/script").ends(journal.Failed)
}

func TestIntervalPausesASlotButNotTheEnd(t *testing.T) {
	begin(t, with(rolling("roll", "a b", 1, "script"), func(s *plan.State) { s.Interval = time.Minute })).
		do("a/script").wants("sleep 1m0s").answer("sleep 1m0s", nil).do("b/script").ends(journal.OK)
}

func TestPastMaxFailuresHostsInFlightFinish(t *testing.T) {
	begin(t, with(rolling("roll", "a b c d", 2, "script"), func(s *plan.State) { s.MaxFailures = 1 })).
		fail("a/script").wants("b/script, c/script").
		fail("b/script").wants("c/script").
		do("c/script").ends(journal.Failed)
}

func TestFirstFailedPrecheckCancelsTheRest(t *testing.T) {
	d := begin(t, precheck(once("etcd", "health")), precheck(once("api", "health")), once("work", "script")).
		answer("etcd/health", errBroken).wants("api/health, cancel")
	d.take("cancel")
	d.answer("api/health", errBroken).ends(journal.Refused)
}

func TestRequisites(t *testing.T) {
	states := func() []*plan.State {
		return []*plan.State{
			once("first", "script"),
			with(once("require", "script"), func(s *plan.State) { s.Require = []int{0} }),
			with(once("onchanges", "script"), func(s *plan.State) { s.OnChanges = []int{0} }),
			with(once("onfail", "script"), func(s *plan.State) { s.OnFail = []int{0} }),
			with(once("after", "script"), func(s *plan.State) { s.After = []int{0} }),
		}
	}
	begin(t, states()...).do("first/script").wants("require/script, onchanges/script, after/script")
	begin(t, states()...).fail("first/script").wants("onfail/script, after/script").do("onfail/script after/script").ends(journal.Failed)

	d := begin(t, states()...)
	d.send(Checked{ID: d.take("first/script").(Check).ID, Verdict: state.Verdict{Satisfied: true}}).wants("require/script, after/script")
}

func TestFailureStopsUnrelatedStatesFromStartingHosts(t *testing.T) {
	begin(t, once("other", "script"), rolling("roll", "a b", 1, "script")).fail("other/script").do("a/script").ends(journal.Failed)
}

func TestOptionalFailureStopsNothing(t *testing.T) {
	begin(t, with(rolling("roll", "a b", 1, "script probe"), func(s *plan.State) { s.Optional = true }),
		with(once("next", "script"), func(s *plan.State) { s.Require = []int{0} })).
		fail("a/script").do("b/script b/probe next/script").ends(journal.OK)
}

func TestRetry(t *testing.T) {
	flaky := func() *plan.State {
		return with(once("s", "script"), func(s *plan.State) { s.Partitions[0].Tasks[0].Steps[0].Retry.Attempts = 3 })
	}
	begin(t, flaky()).fail("s/script").answer("apply s/script", errBroken).answer("apply s/script", nil).ends(journal.OK)
	begin(t, flaky()).fail("s/script").answer("apply s/script", errBroken).answer("apply s/script", errBroken).ends(journal.Failed)
	begin(t, flaky()).answer("s/script", state.Permanent(errBroken)).ends(journal.Failed)
	begin(t, flaky()).answer("s/script", nil).answer("apply s/script", state.ErrOutcomeUnknown).ends(journal.Failed)
}

func TestGateSkipsTheStepsThatItCovers(t *testing.T) {
	s := once("s", "gate script script probe")
	s.Partitions[0].Tasks[0].Steps[0].Covers = 2
	d := begin(t, s)
	d.send(Checked{ID: d.take("s/gate").(Check).ID, Skipped: true}).wants("s/probe")
}

func TestFailureBeforeDisruptionLiftsTheCordon(t *testing.T) {
	begin(t, withCleanup(rolling("roll", "a b", 1, "script "+update))).do("a/script a/cordon").fail("a/drain").
		wants("undo a/cordon").answer("undo a/cordon", nil).do("a/tidy").ends(journal.Failed)

	begin(t, rolling("roll", "a", 1, update)).do("a/cordon a/drain").answer("a/reboot", nil).
		answer("apply a/reboot", fmt.Errorf("%w: no quorum", state.ErrRefused)).wants("undo a/cordon")
}

func TestFailureAfterDisruptionKeepsCordonAndSlot(t *testing.T) {
	begin(t, with(rolling("roll", "a b c d", 2, update), func(s *plan.State) { s.MaxFailures = 3 })).
		do("a/cordon a/drain").fail("a/reboot").wants("b/cordon").
		do("b/cordon b/drain b/reboot b/probe b/uncordon").wants("c/cordon").
		do("c/cordon c/drain c/reboot").answer("c/probe", errBroken).ends(journal.Failed)
}

func TestAdmission(t *testing.T) {
	d := begin(t, with(rolling("roll", "a b c", 1, "script"), func(s *plan.State) { s.Admit = []plan.Policy{{Name: "p"}} }),
		with(rolling("later", "a c", 2, "probe"), func(s *plan.State) { s.Require = []int{0} }))
	hosts := d.take("admit 1 of 3").(Admit).Waiting
	d.send(Ruled{Ruling: state.Ruling{Wait: "not yet"}}).wants("sleep 1s").answer("sleep 1s", nil).take("admit 1 of 3")
	d.send(Ruled{Ruling: state.Ruling{Start: []*state.Host{hosts[2], hosts[1]}, LeaveOut: []state.Exclusion{{Host: "a"}}}}).
		wants("c/script").do("c/script").take("admit 1 of 1")
	d.send(Ruled{Ruling: state.Ruling{Start: hosts[1:2]}}).do("b/script").wants("c/probe").do("c/probe").ends(journal.Partial)
}

func TestInterruptFinishesDisruptedHostsAndBacksOutOfOthers(t *testing.T) {
	d := begin(t, rolling("roll", "a b c", 2, update)).do("a/cordon a/drain a/reboot b/cordon").answer("b/drain", nil).
		send(Interrupt{}).wants("a/probe, apply b/drain, cancel")
	d.take("cancel")
	d.answer("apply b/drain", errBroken).answer("undo b/cordon", nil).do("a/probe a/uncordon").ends(journal.Interrupted).
		resume(Undecided).wants("b/cordon, c/cordon")
}

func TestResumeFinishesHostsInFlightThenChecksHealth(t *testing.T) {
	d := begin(t, precheck(once("etcd", "health")), precheck(once("hook", "script")), rolling("roll", "a b c", 1, update)).
		do("etcd/health hook/script a/cordon a/drain").answer("a/reboot", nil).
		resume(Undecided).wants("a/cordon").do("a/cordon a/drain")
	if apply := d.pending[0].(Apply); !apply.Resumed || !apply.Repeat || apply.Where.Attempt != 1 {
		t.Errorf("the reboot is not taken up as the same attempt: %+v", apply)
	}
	d.answer("apply a/reboot", nil).do("a/probe a/uncordon").wants("etcd/health").do("etcd/health").wants("b/cordon")
}

func TestResumeDoesNotDrainAgainOnceDisruptionIsOver(t *testing.T) {
	begin(t, rolling("roll", "a", 1, update)).do("a/cordon a/drain a/reboot").answer("a/probe", errBroken).ends(journal.Failed).
		resume(Undecided).wants("a/probe").do("a/probe a/uncordon").ends(journal.OK)
}

func TestResumeRedoesWhatCleanupUndid(t *testing.T) {
	begin(t, withCleanup(rolling("roll", "a", 1, "script "+update))).do("a/script a/cordon").fail("a/drain").
		answer("undo a/cordon", nil).do("a/tidy").resume(Undecided).
		do("a/script a/cordon a/drain a/reboot a/probe a/uncordon a/tidy").ends(journal.OK)
}

func TestUnknownOutcomeNeedsAChoice(t *testing.T) {
	unknown := func() *dialogue {
		return begin(t, once("s", "script probe")).answer("s/script", nil).answer("apply s/script", state.ErrOutcomeUnknown)
	}
	if err := unknown().crash().machine.Resume(Undecided); !errors.Is(err, ErrUndecided) {
		t.Errorf("got %v, want ErrUndecided", err)
	}
	unknown().resume(Retry).wants("apply s/script")
	unknown().resume(Skip).wants("s/probe").do("s/probe").ends(journal.OK)
}

func TestGuardsSettleAnUnknownOutcomeOnce(t *testing.T) {
	s := once("s", "script")
	s.Partitions[0].Tasks[0].Steps[0].Guards = &plan.Guards{Creates: "/done"}
	begin(t, s).answer("s/script", nil).answer("apply s/script", state.ErrOutcomeUnknown).
		answer("apply s/script", state.ErrOutcomeUnknown).ends(journal.Failed)
}

func TestAScriptThatMayStillRunIsNeverStartedAgain(t *testing.T) {
	s := once("s", "script")
	step := s.Partitions[0].Tasks[0].Steps[0]
	step.Guards, step.Retry.Attempts = &plan.Guards{Creates: "/done"}, 3
	d := begin(t, s).answer("s/script", nil).answer("apply s/script", state.ErrUnsettled).ends(journal.Failed)
	if again := d.resume(Undecided).take("apply s/script").(Apply); !again.Resumed || again.Where.Attempt != 1 {
		t.Errorf("got %+v, want the first attempt taken up", again)
	}
}

func TestAbortReleasesUndisruptedHostsAndCleansUp(t *testing.T) {
	begin(t, withCleanup(rolling("roll", "a b c", 2, update))).do("a/cordon a/drain a/reboot b/cordon").
		abort().wants("a/tidy, undo b/cordon").answer("undo b/cordon", nil).do("a/tidy b/tidy").ends(journal.Aborted)
}

func TestRestoreRefusesAJournalOfAnotherPlan(t *testing.T) {
	d := begin(t, rolling("roll", "a", 1, "script"))
	if _, err := Restore(planOf(rolling("roll", "b", 1, "script")), d.records); err == nil {
		t.Error("restored")
	}
}

func TestInterruptSparesARunningScriptButEndsItsRetries(t *testing.T) {
	s := once("s", "script")
	s.Partitions[0].Tasks[0].Steps[0].Retry.Attempts = 9
	d := begin(t, s).fail("s/script").send(Interrupt{})
	if !d.take("cancel").(Cancel).PauseOnly {
		t.Error("the script would be killed")
	}
	d.answer("apply s/script", errBroken).ends(journal.Interrupted)
}

func TestHandlersFollowEachTry(t *testing.T) {
	begin(t, once("work", "script"),
		with(once("alert", "script"), func(s *plan.State) { s.OnFail = []int{0} }),
		with(once("finally", "script"), func(s *plan.State) { s.After = []int{0} }),
		with(rolling("bounce", "a", 1, "reboot"), func(s *plan.State) { s.After = []int{0} })).
		fail("work/script").do("alert/script finally/script a/reboot").ends(journal.Failed).
		resume(Undecided).answer("apply work/script", errBroken).do("alert/script finally/script").ends(journal.Failed).
		resume(Undecided).answer("apply work/script", nil).do("finally/script").ends(journal.OK)
}

func TestOpenAttemptStaysUnsettledWhenAResumeFailsBeforeIt(t *testing.T) {
	d := begin(t, rolling("roll", "a", 1, "cordon script uncordon")).do("a/cordon").answer("a/script", nil).
		resume(Undecided).answer("a/cordon", errBroken).ends(journal.Failed)
	if unsettled := d.machine.Unsettled(); len(unsettled) != 1 || unsettled[0].label() != "a/script" {
		t.Errorf("got %v", unsettled)
	}
}

func TestLayeredStatesDoNotBlowUp(t *testing.T) {
	states := []*plan.State{once("s0", "probe"), once("s1", "probe")}
	for i := 2; i < 100; i++ {
		states = append(states, with(once(fmt.Sprint("s", i), "probe"), func(s *plan.State) { s.Require = []int{i - 1, i - 2} }))
	}
	d := begin(t, states...)
	for _, s := range states {
		d.do(s.Name + "/probe")
	}
	d.ends(journal.OK)
}
