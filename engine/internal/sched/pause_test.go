package sched

import (
	"testing"

	"orchd/engine/journal"
	"orchd/engine/plan"
)

func TestPauseLetsHostsInFlightGoAllTheWay(t *testing.T) {
	begin(t, rolling("roll", "a b", 1, "cordon reboot uncordon")).send(Pause{}).do("a/cordon a/reboot a/uncordon").ends(journal.Paused).
		resume(Undecided).do("b/cordon b/reboot b/uncordon").ends(journal.OK)
	begin(t, rolling("roll", "a", 1, "script")).send(Pause{}).do("a/script").ends(journal.OK)
}

func TestPlannedPausesComeOnceEach(t *testing.T) {
	roll := rolling("roll", "a b c", 2, "script")
	roll.Partitions = append(roll.Partitions, partition("d", 1, steps("script")), partition("e", 1, steps("script")))
	for _, p := range roll.Partitions {
		p.Canary, p.PauseAfterCanary, p.PauseAfter = 1, true, true
	}
	begin(t, roll).do("a/script").ends(journal.Paused).
		resume(Undecided).do("b/script").resume(Undecided).do("c/script").ends(journal.Paused).
		resume(Undecided).do("d/script").ends(journal.Paused).
		resume(Undecided).do("e/script").ends(journal.OK)
}

func TestAPauseHoldsTheNextStateBack(t *testing.T) {
	first := with(rolling("control-planes", "a", 1, "script"), func(s *plan.State) { s.Partitions[0].PauseAfter = true })
	next := with(rolling("workers", "b", 1, "script"), func(s *plan.State) { s.Require = []int{0} })
	begin(t, first, next).do("a/script").ends(journal.Paused).resume(Undecided).do("b/script").ends(journal.OK)
}
