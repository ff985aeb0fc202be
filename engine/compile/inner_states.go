package compile

import (
	"slices"

	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/plan"
)

const keyStates = "states"

// innerStates parses a state whose body is other states, which run in the order written, once for each item.
func (p *parser) innerStates(s *stateSpec, node *document.Node) {
	for _, entry := range node.Entries {
		if !slices.Contains([]string{keyStates, keyForEach, "require"}, entry.Key) {
			p.faults.AddHint(entry.Pos, "put it on the inner states", "%s cannot stand beside states", entry.Key)
		}
	}
	s.requisites = p.requisites(pick(node, "require"))
	if s.forEach = p.forEach(node.Get(keyForEach), p.names); s.forEach == nil {
		p.faults.Add(node.Pos, "states within a state need for_each")
	}
	p.names.Item = true
	defer func() { p.names.Item = false }()
	for _, entry := range p.entries(node.Get(keyStates), keyStates) {
		refused := pick(entry.Value, slices.Concat(requisiteKeys, []string{"precheck", "order", keyStates})...).Entries
		if len(refused) > 0 {
			p.faults.AddHint(refused[0].Pos, "inner states run in the order written", "an inner state takes no %s", refused[0].Key)
			continue
		}
		s.inner = append(s.inner, p.state(entry))
	}
}

// unrolled returns the states that a spec stands for, and enters what each requires in specs.
// Inner states form a chain, which ends in one with the spec's own name and no work.
func (c *compiler) unrolled(spec *stateSpec, specs map[*plan.State]*stateSpec) []*plan.State {
	if spec.forEach == nil {
		s := c.state(spec)
		specs[s] = spec
		return []*plan.State{s}
	}
	items := c.value(spec.forEach, c.on(nil))
	states := append(c.repeatedStates(spec, items), &plan.State{Name: spec.name, Undetermined: items.IsUnknown()})
	requisites := spec.requisites
	for _, s := range states {
		specs[s], requisites = &stateSpec{requisites: requisites}, []requisite{{key: "require", name: s.Name}}
	}
	return states
}

// repeatedStates names each as in "1.33.4/backup".
func (c *compiler) repeatedStates(spec *stateSpec, value expr.Value) (states []*plan.State) {
	pos := spec.forEach.Skeleton.Pos
	items, isList := value.Items()
	if !isList && !value.IsUnknown() || len(items) > maxItems {
		c.fail(pos, nil, "", "for_each must be a list of at most %d items", maxItems)
		return nil
	}
	outer := c.root
	defer c.reroot(outer)
	for _, item := range items {
		c.reroot(outer.WithItem(item))
		prefix, isText := item.Text()
		for _, inner := range spec.inner {
			s := c.state(inner)
			if s.Name = prefix + "/" + s.Name; !isText || c.stateNames[s.Name] {
				c.fail(pos, nil, "", "the items name the inner states, so they must be single values that differ")
				return nil
			}
			c.stateNames[s.Name], states = true, append(states, s)
		}
	}
	return states
}

// reroot forgets all that was evaluated in the old scope.
func (c *compiler) reroot(scope *expr.Scope) {
	c.root = scope
	clear(c.scopes)
	clear(c.shared)
}
