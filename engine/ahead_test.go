package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// A headStarter takes a minute ahead of each host's turn, and ten seconds in it.
type headStarter struct {
	state.Probe
	failOn string

	mu    sync.Mutex
	story []string
}

func (h *headStarter) note(what string, call *state.Call) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.story = append(h.story, what+" "+call.Host.Name)
}

func (h *headStarter) Anticipate(ctx context.Context, call *state.Call) {
	if sleep(ctx, time.Minute+time.Duration(call.Host.Name[0])) != nil {
		h.note("cancelled", call)
		return
	}
	h.note("ahead", call)
}

func (h *headStarter) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	h.note("turn", call)
	if err := sleep(ctx, 10*time.Second); err != nil || call.Host.Name == h.failOn {
		return state.Verdict{}, context.DeadlineExceeded
	}
	return state.Verdict{Satisfied: true}, nil
}

func storyOf(t *testing.T, step *headStarter, want journal.Result, change func(*plan.Plan)) []string {
	d := rollingDriver(t, nil)
	partition := d.Plan.States[0].Partitions[0]
	steps := partition.Tasks[0].Steps
	steps[0].State = step
	partition.Tasks = append(partition.Tasks, &plan.Task{Host: &state.Host{Name: "d"}, Steps: steps})
	change(d.Plan)
	synctest.Test(t, func(t *testing.T) {
		if result, err := d.Start(t.Context(), nil); result != want || err != nil {
			t.Errorf("got %q, %v", result, err)
		}
	})
	return step.story
}

func TestWorkIsDoneAFewHostsAheadAndNeverBesideTheirTurn(t *testing.T) {
	got := storyOf(t, &headStarter{}, journal.OK, func(*plan.Plan) {})
	if want := []string{"turn a", "ahead b", "turn b", "ahead c", "ahead d", "turn c", "turn d"}; !sameOrderByHost(got, want) || got[0] != "turn a" {
		t.Errorf("got %q", got)
	}
}

func sameOrderByHost(got, want []string) bool {
	byHost := func(a, b string) int { return int(a[len(a)-1]) - int(b[len(b)-1]) }
	return slices.Equal(slices.SortedStableFunc(slices.Values(got), byHost), slices.SortedStableFunc(slices.Values(want), byHost))
}

func TestWorkAheadEndsWithTheRun(t *testing.T) {
	got := storyOf(t, &headStarter{failOn: "a"}, journal.Failed, func(*plan.Plan) {})
	if !sameOrderByHost(got, []string{"turn a", "cancelled b", "cancelled c"}) {
		t.Errorf("got %q", got)
	}
}

func TestNothingIsDoneAheadForAStepThatMayNotRun(t *testing.T) {
	got := storyOf(t, &headStarter{}, journal.OK, func(p *plan.Plan) {
		for _, task := range p.States[0].Partitions[0].Tasks {
			task.Steps = []*plan.Step{{Covers: 1, Retry: plan.Retry{Attempts: 1}}, task.Steps[0]}
		}
	})
	if !slices.Equal(got, []string{"turn a", "turn b", "turn c", "turn d"}) {
		t.Errorf("got %q", got)
	}
}

func TestNothingIsDoneAheadOnAHostWithEarlierWork(t *testing.T) {
	got := storyOf(t, &headStarter{}, journal.OK, func(p *plan.Plan) {
		roll := p.States[0]
		b := roll.Partitions[0].Tasks[1].Host
		slow := &plan.Step{Kind: &state.Kind{}, Retry: plan.Retry{Attempts: 1}, State: applyFunc(func(*state.Call) error { time.Sleep(time.Hour); return nil })}
		earlier := &plan.State{Name: "hook", Targeted: true, Partitions: []*plan.Partition{{Batch: 1, Tasks: []*plan.Task{{Host: b, Steps: []*plan.Step{slow}}}}}}
		p.States = []*plan.State{earlier, roll}
	})
	if slices.Contains(got, "ahead b") || !slices.Contains(got, "ahead c") {
		t.Errorf("got %q", got)
	}
}
