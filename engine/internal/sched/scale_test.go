package sched

import (
	"fmt"
	"testing"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

func BenchmarkIndependentStates(b *testing.B) {
	for _, count := range []int{150, 1500} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var states []*plan.State
			for i := range count {
				states = append(states, once(fmt.Sprint("state", i), "probe"))
			}
			for b.Loop() {
				m := New(&plan.Plan{States: states})
				m.Start(nil)
				for _, effect := range m.Take().Effects {
					m.Handle(Checked{ID: effect.(Check).ID, Verdict: state.Verdict{Satisfied: true}})
				}
				if m.Result() != journal.OK {
					b.Fatal(m.Result())
				}
			}
		})
	}
}
