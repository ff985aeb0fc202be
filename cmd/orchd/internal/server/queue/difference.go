package queue

import (
	"fmt"
	"slices"

	"orchd/cmd/orchd/internal/view"
	"orchd/modules/abridge"
)

// A part is one list in a plan, such as the hosts of a state.
type part struct {
	name  string
	items []string
}

// difference says what the fresh plan has gained and lost, a list a line. The plans' hashes must differ.
func difference(old, fresh *view.Outline) (lines []string) {
	before, after := partsOf(old), partsOf(fresh)
	lacking := func(parts, others []part, verb string) {
		for _, p := range parts {
			known := map[string]bool{}
			for _, other := range others {
				for _, item := range other.items {
					known[item] = known[item] || other.name == p.name
				}
			}
			if items := slices.DeleteFunc(slices.Clone(p.items), func(item string) bool { return known[item] }); len(items) > 0 {
				lines = append(lines, fmt.Sprintf("%s: %s %s", p.name, verb, abridge.Join(items, ", ")))
			}
		}
	}
	lacking(after, before, "now also")
	lacking(before, after, "no longer")
	if lines == nil {
		return []string{"the same hosts and the same steps by name, but in another order or with other arguments"}
	}
	return lines
}

func partsOf(plan *view.Outline) (parts []part) {
	for _, s := range plan.States {
		var steps, pace []string
		hosts := s.Hosts()
		for _, partition := range s.Partitions {
			pace = append(pace, fmt.Sprintf("%d at a time", partition.Batch))
			for _, work := range partition.Work {
				for _, step := range work.Steps {
					steps = append(steps, step.Name)
				}
			}
		}
		kind := "state "
		if s.Precheck {
			kind = "pre-check "
		}
		parts = append(parts, part{"the hosts of " + kind + s.Name, hosts}, part{"the steps of " + kind + s.Name, distinct(steps)})
		if len(hosts) > 1 && !s.Precheck {
			parts = append(parts, part{"the pace of state " + s.Name, distinct(pace)})
		}
	}
	leftOut := part{name: "left out"}
	for _, exclusion := range plan.LeftOut {
		leftOut.items = append(leftOut.items, exclusion.Host)
	}
	if plan.Rescue != nil {
		parts = append(parts, part{"the route", plan.Rescue.Route}, part{"what it loses", plan.Rescue.Loses})
	}
	return append(parts, leftOut)
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
