package compile

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/state"
)

// A parser fills an Orchestration, and goes on after a fault so as to find them all.
type parser struct {
	*Orchestration
	catalog *state.Catalog
	// documents holds each file that has been read, with what it extends. One with faults is nil.
	documents map[string]*document.Node
	faults    diag.List
	// extending holds the files that lead to the one being read.
	extending   []string
	additions   []addition
	reorderings []reordering
	blocksUsed  map[*document.Node]bool
	// expanding holds the includes, hooks and blocks that lead to the step being parsed.
	expanding []expansion
	stepCount int
	// perHostCount counts the templates so far that depend on the host.
	perHostCount int
}

// template returns nil for an absent or null node.
func (p *parser) template(node *document.Node, names expr.Names) *expr.Template {
	if node.IsNull() {
		return nil
	}
	return p.note(p.expressions.Parse(node, names))
}

// bare is template for the keys whose value is an expression even without ${{ }}.
func (p *parser) bare(node *document.Node, names expr.Names) *expr.Template {
	if node.IsNull() {
		return nil
	}
	return p.note(p.expressions.ParseBare(node, names))
}

func (p *parser) note(template *expr.Template, faults diag.List) *expr.Template {
	p.faults.Append(faults)
	if template.PerHost {
		p.perHostCount++
	}
	return template
}

// condition parses a when. An empty one is a fault, since it would pass for true.
func (p *parser) condition(node *document.Node, names expr.Names) *expr.Template {
	if node == nil {
		return nil
	}
	template := p.note(p.expressions.ParseBare(node, names))
	if kind := template.Skeleton.Type; kind != document.Bool && kind != document.Unknown {
		p.faults.AddHint(node.Pos, `put quotes around an expression that starts with "!" or holds ": "`,
			"when needs an expression, true or false")
	}
	return template
}

// constant returns a node that must hold no expression, or nil if it does.
func (p *parser) constant(node *document.Node, what string) *document.Node {
	if node == nil {
		return nil
	}
	template, _ := p.expressions.Parse(node, expr.Names{}) // Any expression is a fault, whatever it says.
	if !template.Constant() {
		p.faults.Add(node.Pos, "%s cannot hold an expression", what)
		return nil
	}
	return template.Skeleton
}

// setting decodes the constant value of a key, if the map has it.
func (p *parser) setting(node *document.Node, key string, into any) {
	p.faults.Append(document.Decode(p.constant(node.Get(key), key), into))
}

// entries returns those of a map that may be absent.
func (p *parser) entries(node *document.Node, what string) []document.Entry {
	if node.IsNull() {
		return nil
	}
	if node.Type != document.Map {
		p.faults.Add(node.Pos, "%s must be a map, not %s", what, node.Describe())
	}
	return node.Entries
}

// listed returns the items of a list; anything else is a list of one.
func listed(node *document.Node) []*document.Node {
	switch {
	case node.IsNull():
		return nil
	case node.Type == document.List:
		return node.Items
	}
	return []*document.Node{node}
}

// pick returns a map with only the given keys.
func pick(node *document.Node, keys ...string) *document.Node {
	picked := &document.Node{Type: document.Map, Pos: node.Pos}
	for _, entry := range node.Entries {
		if slices.Contains(keys, entry.Key) {
			picked.Entries = append(picked.Entries, entry)
		}
	}
	return picked
}

// isAnchorHome reports whether a top-level key is only there to hold YAML anchors.
func isAnchorHome(key string) bool { return strings.HasPrefix(key, "x-") }
