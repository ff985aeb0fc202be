package sched

import (
	"context"
	"fmt"
	"strings"

	"orchd/engine/plan"
	"orchd/engine/state"
)

// The machine never calls a state; it only asks whether one can be released.
type inert struct{ state.Probe }

func (inert) Check(context.Context, *state.Call) (state.Verdict, error) { return state.Verdict{}, nil }

type releasable struct{ inert }

func (releasable) Release(context.Context, *state.Call) error { return nil }

var traits = map[string]state.Traits{
	"health":   state.Looks | state.Health,
	"probe":    state.Looks,
	"cordon":   state.Prepares,
	"drain":    state.Prepares,
	"script":   state.Disrupts,
	"reboot":   state.Disrupts | state.Halts,
	"uncordon": state.Restores,
}

func steps(names string) []*plan.Step {
	var list []*plan.Step
	for _, name := range strings.Fields(names) {
		step := &plan.Step{Name: name, Kind: &state.Kind{Name: name, Traits: traits[name]}, State: inert{}, Retry: plan.Retry{Attempts: 1}}
		if name == "cordon" {
			step.State = releasable{}
		}
		list = append(list, step)
	}
	return list
}

func once(name, stepNames string) *plan.State {
	return &plan.State{Name: name, Partitions: []*plan.Partition{{Batch: 1, Tasks: []*plan.Task{{Steps: steps(stepNames)}}}}}
}

func rolling(name, hosts string, batch int, stepNames string) *plan.State {
	return &plan.State{Name: name, Targeted: true, Partitions: []*plan.Partition{partition(hosts, batch, steps(stepNames))}}
}

func partition(hosts string, batch int, list []*plan.Step) *plan.Partition {
	p := &plan.Partition{Batch: batch}
	for _, host := range strings.Fields(hosts) {
		p.Tasks = append(p.Tasks, &plan.Task{Host: &state.Host{Name: host}, Steps: list})
	}
	return p
}

func with(s *plan.State, change func(*plan.State)) *plan.State {
	change(s)
	return s
}

func precheck(s *plan.State) *plan.State { return with(s, func(s *plan.State) { s.Precheck = true }) }

// planOf makes every other state require the pre-checks, as the compiler does.
func planOf(states ...*plan.State) *plan.Plan {
	for i, check := range states {
		for _, s := range states {
			if check.Precheck && !s.Precheck {
				s.Require = append(s.Require, i)
			}
		}
	}
	return &plan.Plan{Name: "test", States: states}
}

func (w Work) label() string {
	if w.Where.Host == "" {
		return fmt.Sprintf("%s/%s", w.Where.State, w.Step.Name)
	}
	return fmt.Sprintf("%s/%s", w.Where.Host, w.Step.Name)
}
