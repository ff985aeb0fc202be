package compile

import (
	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

const (
	keyForEach = "for_each"
	// maxItems bounds one list. maxSteps bounds what all of them make for one host.
	maxItems = 1_000
)

// forEach parses a step's list. It returns nil without the key.
func (p *parser) forEach(node *document.Node, names expr.Names) *expr.Template {
	if node == nil {
		return nil
	}
	list := p.note(p.expressions.ParseBare(node, names))
	if kind := list.Skeleton.Type; kind != document.List && kind != document.Unknown {
		p.faults.Add(node.Pos, "for_each must be a list, not %s", node.Describe())
	}
	return list
}

// repeated returns the steps of a spec with for_each. A `when` that does not use the item is asked
// first, so that it can guard the list.
func (c *compiler) repeated(spec *stepSpec, at frame, outer inherited) (steps []draft) {
	if spec.when != nil && !spec.when.UsesItem() && c.holds(spec.when, at) == no {
		return nil
	}
	pos, value := spec.forEach.Skeleton.Pos, c.value(spec.forEach, at)
	items, isList := value.Items()
	switch {
	case value.IsUnknown():
		return undetermined(c.wanted(spec, frame{at.scope.WithItem(value), at.host}, outer))
	case !isList:
		c.fail(pos, at.blame(spec.forEach), "for the keys of a map, write MAP.map(key, key)", "for_each must be a list, not %s", value.Type())
	case len(items) > maxItems:
		c.fail(pos, at.blame(spec.forEach), "", "for_each has %d items, more than the limit of %d", len(items), maxItems)
		return nil
	}
	for _, item := range items {
		if c.rounds++; c.rounds > maxSteps || len(steps) > maxSteps {
			c.fail(pos, nil, "", "for_each makes more than the limit of %d steps for one host", maxSteps)
			return nil
		}
		steps = append(steps, c.wanted(spec, frame{at.scope.WithItem(item), at.host}, outer)...)
	}
	return steps
}
