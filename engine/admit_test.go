package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

type probeFunc struct {
	state.Probe
	check func() error
}

func (p probeFunc) Check(context.Context, *state.Call) (state.Verdict, error) {
	return state.Verdict{Satisfied: true}, p.check()
}

type policyFunc func(*state.Queue) state.Ruling

func (p policyFunc) Admit(_ context.Context, queue *state.Queue) (state.Ruling, error) {
	return p(queue), nil
}

func opensAfter(wait time.Duration) policyFunc {
	opens := time.Now().Add(wait)
	return func(queue *state.Queue) state.Ruling {
		if time.Now().Before(opens) {
			return state.Ruling{Wait: "closed"}
		}
		return state.Ruling{Start: queue.Candidates}
	}
}

// admitOne runs a health check and then one host under the policies, and lists what ran.
func admitOne(t *testing.T, healthy func() error, policies ...policyFunc) (ran []string, result journal.Result) {
	one := func(name string, traits state.Traits, host *state.Host, check func() error) []*plan.Partition {
		step := &plan.Step{Name: name, Kind: &state.Kind{Name: name, Traits: traits}, Retry: plan.Retry{Attempts: 1}}
		step.State = probeFunc{check: func() error { ran = append(ran, name); return check() }}
		return []*plan.Partition{{Batch: 1, Tasks: []*plan.Task{{Host: host, Steps: []*plan.Step{step}}}}}
	}
	roll := &plan.State{Name: "roll", Targeted: true, Require: []int{0}, Partitions: one("work", 0, &state.Host{Name: "w1"}, func() error { return nil })}
	for _, policy := range policies {
		roll.Admit = append(roll.Admit, plan.Policy{Name: "policy", Policy: policy})
	}
	p := &plan.Plan{States: []*plan.State{{Name: "health", Precheck: true, Partitions: one("health", state.Looks|state.Health, nil, healthy)}, roll}}
	driver := Driver{Plan: p, Run: NewRun("run", time.Now(), nil, p), Journal: filepath.Join(t.TempDir(), "journal")}
	driver.Idle = func(context.Context, state.Reporter) { ran = append(ran, "idle") }
	result, err := driver.Start(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if replayed, err := driver.Resume(t.Context(), Undecided); result == journal.OK && (err != nil || replayed != result) {
		t.Errorf("the journal replays to %q, %v", replayed, err)
	}
	return ran, result
}

func TestAPolicyLearnsOfEachPartitionsCanary(t *testing.T) {
	var seen []string
	policy := policyFunc(func(queue *state.Queue) state.Ruling {
		seen = append(seen, fmt.Sprint(queue.Candidates[0].Name, " ", queue.Canary, " ", queue.Succeeded))
		return state.Ruling{Start: queue.Candidates}
	})
	roll := &plan.State{Name: "roll", Targeted: true, Admit: []plan.Policy{{Name: "policy", Policy: policy}}}
	for _, group := range []string{"a", "b"} {
		partition := &plan.Partition{Batch: 2, Canary: 1}
		for _, name := range []string{group + "1", group + "2"} {
			step := &plan.Step{Name: "work", Kind: &state.Kind{Name: "work"}, Retry: plan.Retry{Attempts: 1}, State: probeFunc{check: func() error { return nil }}}
			partition.Tasks = append(partition.Tasks, &plan.Task{Host: &state.Host{Name: name}, Steps: []*plan.Step{step}})
		}
		roll.Partitions = append(roll.Partitions, partition)
	}
	p := &plan.Plan{States: []*plan.State{roll}}
	driver := Driver{Plan: p, Run: NewRun("run", time.Now(), nil, p), Journal: filepath.Join(t.TempDir(), "journal")}
	if result, err := driver.Start(t.Context(), nil); err != nil || result != journal.OK {
		t.Fatal(result, err)
	}
	if want := []string{"a1 true 0", "a2 false 1", "b1 true 0", "b2 false 1"}; !slices.Equal(seen, want) {
		t.Errorf("the policy saw %q", seen)
	}
}

func TestTheSlotsOfALargeBatchShareRulings(t *testing.T) {
	for batch, shares := range map[int]bool{50: false, 500: true} {
		synctest.Test(t, func(t *testing.T) {
			const waiting = 100
			rulings := 0
			policy := policyFunc(func(queue *state.Queue) state.Ruling { rulings++; return state.Ruling{Start: queue.Candidates} })
			partition := &plan.Partition{Batch: batch}
			for i := range batch + waiting {
				work := func() error { time.Sleep(time.Minute + time.Duration(i)*100*time.Millisecond); return nil }
				step := &plan.Step{Name: "work", Kind: &state.Kind{Name: "work"}, Retry: plan.Retry{Attempts: 1}, State: probeFunc{check: work}}
				partition.Tasks = append(partition.Tasks, &plan.Task{Host: &state.Host{Name: fmt.Sprint("w", i)}, Steps: []*plan.Step{step}})
			}
			p := &plan.Plan{States: []*plan.State{{
				Name: "roll", Targeted: true, Admit: []plan.Policy{{Name: "policy", Policy: policy}}, Partitions: []*plan.Partition{partition},
			}}}
			driver := Driver{Plan: p, Run: NewRun("run", time.Now(), nil, p), Journal: filepath.Join(t.TempDir(), "journal")}
			if result, err := driver.Start(t.Context(), nil); err != nil || result != journal.OK {
				t.Fatal(result, err)
			}
			if shares && rulings > waiting/5 || !shares && rulings != 1+waiting {
				t.Errorf("a batch of %d took %d rulings for %d more hosts", batch, rulings, waiting)
			}
		})
	}
}

func TestHealthIsCheckedAgainOnlyAfterALongWait(t *testing.T) {
	for wait, want := range map[time.Duration][]string{time.Minute: {"health", "work"}, time.Hour: {"health", "idle", "health", "work"}} {
		synctest.Test(t, func(t *testing.T) {
			if ran, result := admitOne(t, func() error { return nil }, opensAfter(wait)); result != journal.OK || !slices.Equal(ran, want) {
				t.Errorf("after %s: %s, ran %q, want %q", wait, result, ran, want)
			}
		})
	}
}

func TestNoHostStartsOnAClusterThatFellIllDuringTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ran, result := admitOne(t, func() error {
			if time.Since(began) > time.Minute {
				return errors.New("a member is down")
			}
			return nil
		}, opensAfter(time.Hour))
		if result != journal.Refused || slices.Contains(ran, "work") {
			t.Errorf("%s, ran %q", result, ran)
		}
	})
}

func TestAPolicyIsNotChargedForTheWaitOfAnEarlierOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, asked := time.Now(), 0
		admitOne(t, func() error { return nil }, opensAfter(5*time.Minute), func(queue *state.Queue) state.Ruling {
			if want := time.Since(began) - 5*time.Minute; queue.Stalled != want {
				t.Errorf("stalled for %s, want %s", queue.Stalled, want)
			}
			if asked++; asked < 3 {
				return state.Ruling{}
			}
			return state.Ruling{Start: queue.Candidates}
		})
	})
}

func TestAFlappingGateOnlyPausesALaterPolicysClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		openEveryOtherMinute := func(queue *state.Queue) state.Ruling {
			if int(time.Since(began).Minutes())%2 == 1 {
				return state.Ruling{Wait: "closed"}
			}
			return state.Ruling{Start: queue.Candidates}
		}
		admitOne(t, func() error { return nil }, openEveryOtherMinute, func(queue *state.Queue) state.Ruling {
			if queue.Stalled < 150*time.Second && time.Since(began) < time.Hour {
				return state.Ruling{}
			}
			return state.Ruling{Start: queue.Candidates}
		})
		if took := time.Since(began); took.Truncate(time.Minute) != 4*time.Minute {
			t.Errorf("the wait ended after %s, want it in the gate's third open minute", took)
		}
	})
}
