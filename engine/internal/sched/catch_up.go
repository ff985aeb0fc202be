package sched

import (
	"slices"

	"orchd/engine/journal"
	"orchd/engine/plan"
	"orchd/engine/state"
)

// KnowUpdated names the hosts of which the cluster records that this run has finished them. It comes before Start or Resume.
func (m *Machine) KnowUpdated(hosts map[string]bool) { m.updated = hosts }

// catchUp ends the work on those hosts where the journal does not know how their record came about, and so has lost its end.
func (m *Machine) catchUp() {
	records := func(step *plan.Step) bool {
		return step.Traits().Has(state.Updates) && !step.Traits().Has(state.Disrupts)
	}
	halts := func(step *plan.Step) bool { return step.Traits().Has(state.Halts) }
	lost, seen := map[string][]*task{}, map[string]bool{}
	for _, s := range m.states {
		for _, t := range s.tasks {
			host := t.hostName()
			if !m.updated[host] || seen[host] {
				continue
			}
			i := slices.IndexFunc(t.Steps, records)
			if i >= 0 || slices.ContainsFunc(t.Steps, halts) {
				lost[host] = append(lost[host], t)
			}
			if seen[host] = i >= 0; i >= 0 && (t.steps == nil || t.steps[i].attempt == 0) && !slices.ContainsFunc(t.Steps[i:], halts) {
				m.takeAsDone(lost[host])
			}
		}
	}
}

func (m *Machine) takeAsDone(tasks []*task) {
	for _, t := range tasks {
		if t.phase == waiting {
			m.emit(t.record(journal.HostStarted))
		}
		if t.phase != active {
			continue
		}
		m.emit(journal.Record{Event: journal.Warning, Host: t.hostName(),
			Note: "the journal has lost its end: the cluster records that this run updated " + t.hostName() + ", so no step is repeated there"})
		end := t.record(journal.HostFinished)
		end.Result = journal.Changed
		m.emit(end)
	}
}
