package compile

import (
	"maps"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/plan"
)

const (
	keyID        = "id"
	keyOnChanges = "onchanges"
)

// stepIDs holds the ids so far of one state, included file or hook. Each leads to where it was written.
type stepIDs map[string]diag.Pos

// onChanges parses the ids that a step waits on. It returns nil without the key.
func (p *parser) onChanges(node *document.Node, earlier stepIDs) (ids []string) {
	for _, entry := range pick(node, keyOnChanges).Entries {
		if len(listed(entry.Value)) == 0 {
			p.faults.Add(entry.Pos, "onchanges names no step")
		}
		for _, item := range listed(p.constant(entry.Value, keyOnChanges)) {
			if _, known := earlier[item.Text]; !item.IsScalar() {
				p.faults.Add(item.Pos, "onchanges takes ids of steps, not %s", item.Describe())
			} else if !known {
				hint := suggestOrList(item.Text, slices.Sorted(maps.Keys(earlier)), "ids so far")
				p.faults.AddHint(item.Pos, hint, "onchanges: no earlier step has the id %q", item.Text)
			}
			ids = append(ids, item.Text)
		}
	}
	return ids
}

// declareID adds the step's id, if it has one. A block that is spliced in twice repeats its ids.
func (p *parser) declareID(node *document.Node, earlier stepIDs) string {
	id, pos := p.word(node, keyID)
	if id == "" {
		return ""
	}
	if first, taken := earlier[id]; taken && first != pos {
		p.faults.Add(pos, "the id %q is taken by the step at %s", id, first)
	}
	earlier[id] = pos
	return id
}

// A draft is a step whose onchanges still goes by ids.
type draft struct {
	*plan.Step
	ids, onChanges []string
}

// linked applies a spec's id and onchanges to the steps that it stands for.
func linked(spec *stepSpec, steps []draft, outer inherited) []draft {
	if len(steps) == 0 || spec.id == "" && spec.onChanges == nil {
		return steps
	}
	steps = slices.Clone(steps)
	for i := range steps {
		if spec.id != "" {
			steps[i].ids = append(slices.Clip(steps[i].ids), spec.id)
		}
	}
	switch {
	case spec.onChanges == nil:
	case spec.kind != nil:
		steps[0].onChanges = spec.onChanges
	default:
		gate := &plan.Step{Name: outer.prefix + keyOnChanges, Covers: len(steps), Retry: plan.Retry{Attempts: 1}}
		steps = slices.Insert(steps, 0, draft{Step: gate, onChanges: spec.onChanges})
	}
	return steps
}

// resolved turns ids into distances, which stay true wherever the list is spliced in.
// An id whose step `when` has left out is simply never changed.
func resolved(steps []draft) []draft {
	done := make([]draft, len(steps))
	for i, step := range steps {
		done[i].Step = step.Step
		if step.onChanges == nil {
			continue
		}
		done[i].Step = new(*step.Step)
		done[i].OnChanges = []int{}
		for j, earlier := range steps[:i] {
			if slices.ContainsFunc(earlier.ids, func(id string) bool { return slices.Contains(step.onChanges, id) }) {
				done[i].OnChanges = append(done[i].OnChanges, i-j)
			}
		}
	}
	return done
}

// finished returns a task's steps and clean-up steps. The latter may wait on the former.
func finished(steps, cleanup []draft) (_, _ []*plan.Step) {
	all := make([]*plan.Step, 0, len(steps)+len(cleanup))
	for _, step := range resolved(slices.Concat(steps, cleanup)) {
		all = append(all, step.Step)
	}
	if len(cleanup) == 0 {
		return all, nil
	}
	return slices.Clip(all[:len(steps)]), all[len(steps):]
}
