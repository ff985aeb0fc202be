package view

import (
	"slices"
	"strconv"
	"strings"

	"orchd/engine"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// An Outline is a plan as `orchd plan` shows it. It holds no step's arguments, and so no secret.
type Outline struct {
	Name        string            `json:"orchestration"`
	Description string            `json:"description,omitempty"`
	States      []OutlineState    `json:"states"`
	LeftOut     []state.Exclusion `json:"left_out"`
	Warnings    []string          `json:"warnings"`
	// Standings is how the windows and gates stand now.
	Standings []state.Standing `json:"standings,omitempty"`
	// Duration is nil where too few of the steps have been timed before.
	Duration *OutlineDuration `json:"expected_duration,omitempty"`
	// Files is how files would change, where the steps were checked.
	Files []OutlineFile `json:"files,omitempty"`
	// Lasting is what of the plan no rollback could take back.
	Lasting []string `json:"cannot_be_undone,omitempty"`
	// Refusals is why a run would stop with exit 3.
	Refusals []string `json:"refusals"`

	// Rescue is nil unless the plan follows a diagnosis.
	Rescue *Rescue `json:"diagnosis,omitempty"`

	fileIndex map[[4]string]int
}

// An OutlineState is one state of an Outline.
type OutlineState struct {
	Name         string             `json:"name"`
	Precheck     bool               `json:"precheck,omitempty"`
	Require      []string           `json:"require,omitempty"`
	OnChanges    []string           `json:"onchanges,omitempty"`
	OnFail       []string           `json:"onfail,omitempty"`
	After        []string           `json:"after,omitempty"`
	Admit        []string           `json:"admit,omitempty"`
	Undetermined bool               `json:"undetermined,omitempty"`
	Partitions   []OutlinePartition `json:"partitions"`
	// Result is how a pre-check ended, if it was run.
	Result string `json:"result,omitempty"`
}

// An OutlinePartition is a set of hosts that share a batch.
type OutlinePartition struct {
	PauseAfterCanary bool `json:"pause_after_canary,omitempty"`
	PauseAfter       bool `json:"pause_after,omitempty"`

	Name   string `json:"name,omitempty"`
	Batch  int    `json:"batch"`
	Canary int    `json:"canary,omitempty"`
	// Auto says that Batch is only a ceiling.
	Auto bool `json:"auto,omitempty"`
	// Rounds are the hosts that should start together, in their order.
	Rounds [][]string    `json:"rounds,omitempty"`
	Work   []OutlineWork `json:"work"`
}

// OutlineWork is a list of steps, with the hosts that get just those.
type OutlineWork struct {
	Hosts []string      `json:"hosts"`
	Steps []OutlineStep `json:"steps"`
}

// An OutlineStep is a step, and what it would do if that is known.
type OutlineStep struct {
	Name     string          `json:"name"`
	Cleanup  bool            `json:"cleanup,omitempty"`
	Prospect engine.Prospect `json:"prospect,omitempty"`
	Note     string          `json:"note,omitempty"`
}

// NewOutline outlines a plan. outlooks is nil where the steps were not checked.
func NewOutline(p *plan.Plan, outlooks map[*plan.Task][]engine.Outlook, mask func(string) string) *Outline {
	outline := &Outline{
		Name: p.Name, Description: mask(p.Description), Lasting: lasting(p),
		LeftOut: []state.Exclusion{}, Warnings: []string{}, Refusals: []string{},
	}
	for _, exclusion := range p.LeftOut {
		outline.LeftOut = append(outline.LeftOut, state.Exclusion{Host: exclusion.Host, Reason: mask(exclusion.Reason)})
	}
	for _, refusal := range p.Refusals {
		outline.Refusals = append(outline.Refusals, mask(refusal))
	}
	names := func(indexes []int) (names []string) {
		for _, i := range indexes {
			names = append(names, p.States[i].Name)
		}
		return names
	}
	for _, s := range p.States {
		outlined := OutlineState{
			Name: s.Name, Precheck: s.Precheck, Undetermined: s.Undetermined, Partitions: []OutlinePartition{},
			Require: names(s.Require), OnChanges: names(s.OnChanges), OnFail: names(s.OnFail), After: names(s.After),
		}
		for _, policy := range s.Admit {
			if surveyor, ok := policy.Policy.(state.Surveyor); !ok || !surveyor.Vacant() {
				outlined.Admit = append(outlined.Admit, policy.Name)
			}
		}
		for _, partition := range s.Partitions {
			outlined.Partitions = append(outlined.Partitions, OutlinePartition{
				Name: mask(partition.Name), Batch: partition.Batch, Canary: partition.Canary, Auto: partition.Auto,
				PauseAfterCanary: partition.PauseAfterCanary, PauseAfter: partition.PauseAfter,
				Work: outlineWork(partition, outlooks, mask),
			})
		}
		outline.States = append(outline.States, outlined)
	}
	return outline
}

// outlineWork lists hosts with the same steps together, so that 5,000 of them fit on a screen.
func outlineWork(partition *plan.Partition, outlooks map[*plan.Task][]engine.Outlook, mask func(string) string) []OutlineWork {
	var (
		work  []OutlineWork
		index = map[string]int{}
	)
	for _, task := range partition.Tasks {
		steps := outlineSteps(task, outlooks[task])
		var key strings.Builder
		for _, step := range steps {
			key.WriteString(strconv.Quote(step.Name + " " + string(step.Prospect) + " " + step.Note))
		}
		i, known := index[key.String()]
		if !known {
			for j := range steps {
				steps[j].Name = mask(steps[j].Name)
			}
			i, index[key.String()] = len(work), len(work)
			work = append(work, OutlineWork{Hosts: []string{}, Steps: steps})
		}
		if task.Host != nil {
			work[i].Hosts = append(work[i].Hosts, task.Host.Name)
		}
	}
	return work
}

func outlineSteps(task *plan.Task, outlooks []engine.Outlook) []OutlineStep {
	steps := make([]OutlineStep, 0, len(task.Steps)+len(task.Cleanup))
	for i, step := range task.Steps {
		outlined := OutlineStep{Name: step.Name}
		if outlooks != nil {
			outlined.Prospect, outlined.Note = outlooks[i].Prospect, outlooks[i].Note
		}
		if step.Undetermined {
			outlined.Prospect = engine.Undetermined
		}
		steps = append(steps, outlined)
	}
	for _, step := range task.Cleanup {
		steps = append(steps, OutlineStep{Name: step.Name, Cleanup: true})
	}
	return steps
}

// Idle reports whether the plan has no work beyond its pre-checks.
func (o *Outline) Idle() bool {
	return !slices.ContainsFunc(o.States, func(s OutlineState) bool { return s.hasWork() && !s.Precheck })
}

func (s OutlineState) hasWork() bool { return len(s.Partitions) > 0 || s.Undetermined }

// Hosts lists those of all its partitions.
func (s OutlineState) Hosts() (hosts []string) {
	for _, partition := range s.Partitions {
		for _, work := range partition.Work {
			hosts = append(hosts, work.Hosts...)
		}
	}
	return hosts
}
