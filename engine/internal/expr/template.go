package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// A Template is a tree whose scalars may hold expressions. What they yield is never evaluated again.
type Template struct {
	// Skeleton is the tree with an Unknown node for each scalar that holds an expression.
	// Node's results share its constant parts.
	Skeleton *document.Node
	// PerHost says that the value may differ from host to host, or from item to item.
	PerHost bool

	dynamic bool
	// text says that even a lone expression yields text.
	text     bool
	parts    []part
	children []*Template
}

// A part of a scalar is an expression, or else literal text.
type part struct {
	literal    string
	expression *expression
}

// Constant reports whether the template holds no expression, so that Skeleton is its value.
func (t *Template) Constant() bool { return !t.dynamic }

// Params lists the parameters that a scalar's expressions name, and tells whether they need nothing else.
func (t *Template) Params() (names []string, only bool) {
	only = true
	for _, part := range t.parts {
		if part.expression == nil {
			continue
		}
		for _, r := range part.expression.references {
			if r.root == nameParams && len(r.keys) > 0 {
				names = append(names, r.keys[0])
			}
			only = only && r.root == nameParams
		}
	}
	return names, only
}

// Vars lists the variables that the template names.
func (t *Template) Vars() (names []string) {
	for _, r := range t.references() {
		if r.root == nameVars && len(r.keys) > 0 {
			names = append(names, r.keys[0])
		}
	}
	return names
}

// UsesItem reports whether the template names the item of a for_each.
func (t *Template) UsesItem() bool {
	return slices.ContainsFunc(t.references(), func(r reference) bool { return r.root == nameItem })
}

func (t *Template) references() (all []reference) {
	for _, part := range t.parts {
		if part.expression != nil {
			all = append(all, part.expression.references...)
		}
	}
	for _, child := range t.children {
		all = append(all, child.references()...)
	}
	return all
}

// Node evaluates the template into a tree. What fails or cannot be told is an Unknown node.
func (t *Template) Node(scope *Scope) (*document.Node, diag.List) {
	var faults diag.List
	result := t.node(scope, &faults)
	return result, faults
}

// Value evaluates the template into a value for other expressions to use.
func (t *Template) Value(scope *Scope) (Value, diag.List) {
	var faults diag.List
	result := Value{t.value(scope, &faults)}
	return result, faults
}

func (t *Template) node(scope *Scope, faults *diag.List) *document.Node {
	switch {
	case !t.dynamic:
		return t.Skeleton
	case t.children == nil:
		return toNode(t.scalar(scope, faults), t.Skeleton.Pos)
	}
	return refill(t.Skeleton, func(i int) *document.Node { return t.children[i].node(scope, faults) })
}

func (t *Template) value(scope *Scope, faults *diag.List) ref.Val {
	switch {
	case !t.dynamic:
		return fromNode(t.Skeleton)
	case t.children == nil:
		return t.scalar(scope, faults)
	}
	items := make([]ref.Val, len(t.children))
	for i, child := range t.children {
		items[i] = child.value(scope, faults)
	}
	if t.Skeleton.Type == document.List {
		if slices.ContainsFunc(items, types.IsUnknown) {
			return unknown
		}
		return newList(items)
	}
	values := make(map[string]ref.Val, len(items))
	for i, entry := range t.Skeleton.Entries {
		values[entry.Key] = items[i]
	}
	return newMap(t.Skeleton.Keys(), values)
}

func (t *Template) scalar(scope *Scope, faults *diag.List) ref.Val {
	value := t.join(scope, faults)
	if spend(maxValues, value) < 0 {
		faults.Add(t.Skeleton.Pos, "the result is larger than the limit of %d values, where %d bytes of text count as one", maxValues, bytesPerValue)
		return unknown
	}
	return value
}

// join keeps the type of a lone expression, and otherwise joins the parts as text.
func (t *Template) join(scope *Scope, faults *diag.List) ref.Val {
	var joined strings.Builder
	known := true
	for _, part := range t.parts {
		if part.expression == nil {
			joined.WriteString(part.literal)
			continue
		}
		result := part.expression.evaluate(scope)
		faults.Append(result.faults)
		if len(t.parts) == 1 && !t.text {
			return result.value
		}
		value := Value{result.value}
		text, ok := value.Text()
		if !ok && !value.IsUnknown() {
			faults.AddHint(part.expression.pos, "join() makes text of a list; in a block scalar, >- drops the last newline",
				"%s is %s, which cannot be part of a text", excerpt(part.expression.source), value.Type())
		}
		known = known && ok
		joined.WriteString(text)
	}
	if !known {
		return unknown
	}
	return types.String(joined.String())
}

// refill returns a copy of a list or map with other values.
func refill(node *document.Node, child func(i int) *document.Node) *document.Node {
	filled := &document.Node{Type: node.Type, Pos: node.Pos, Items: slices.Clone(node.Items), Entries: slices.Clone(node.Entries)}
	for i := range filled.Items {
		filled.Items[i] = child(i)
	}
	for i := range filled.Entries {
		filled.Entries[i].Value = child(i)
	}
	return filled
}
