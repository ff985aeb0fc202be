package expr

import (
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// A Parser makes templates, and compiles each distinct expression once. The zero value is ready.
type Parser struct {
	programs map[string]*program
}

// Parse finds the expressions in the scalars of a tree. Even with faults it returns a
// template, in which the faulty scalars are unknown.
func (p *Parser) Parse(node *document.Node, names Names) (*Template, diag.List) {
	var faults diag.List
	result := p.tree(node, names, &faults)
	return result, faults
}

// ParseBare is Parse for a place where text without ${{ }} is an expression too.
func (p *Parser) ParseBare(node *document.Node, names Names) (*Template, diag.List) {
	if node.Type != document.String || node.Text == "" {
		return p.Parse(node, names)
	}
	if strings.Contains(node.Text, opening) {
		// The newline that ends a block scalar would turn the value into text.
		return p.Parse(&document.Node{Type: document.String, Text: strings.TrimSpace(node.Text), Pos: node.Pos}, names)
	}
	var faults diag.List
	result := p.scalar(node, []piece{{text: node.Text, expression: true}}, names, &faults)
	return result, faults
}

func (p *Parser) tree(node *document.Node, names Names, faults *diag.List) *Template {
	switch {
	case node.Type == document.List || node.Type == document.Map:
		return p.collection(node, names, faults)
	case node.Type != document.String || !strings.Contains(node.Text, opening):
		return &Template{Skeleton: node}
	}
	pieces, err := split(node.Text)
	if err != nil {
		faults.AddHint(node.Pos, "write $${{ for a literal ${{", "%v", err)
		return unknownTemplate(node.Pos)
	}
	if len(pieces) == 1 && !pieces[0].expression {
		return &Template{Skeleton: &document.Node{Type: document.String, Text: pieces[0].text, Pos: node.Pos}}
	}
	return p.scalar(node, pieces, names, faults)
}

func (p *Parser) collection(node *document.Node, names Names, faults *diag.List) *Template {
	t := &Template{}
	for _, item := range node.Items {
		t.children = append(t.children, p.tree(item, names, faults))
	}
	for _, entry := range node.Entries {
		if strings.Contains(entry.Key, opening) {
			faults.AddHint(entry.Pos, "let one expression yield the whole map", "a key cannot hold an expression")
		}
		t.children = append(t.children, p.tree(entry.Value, names, faults))
	}
	for _, child := range t.children {
		t.dynamic = t.dynamic || child.dynamic
		t.PerHost = t.PerHost || child.PerHost
	}
	t.Skeleton = refill(node, func(i int) *document.Node { return t.children[i].Skeleton })
	return t
}

func (p *Parser) scalar(node *document.Node, pieces []piece, names Names, faults *diag.List) *Template {
	t := unknownTemplate(node.Pos)
	for _, piece := range pieces {
		if !piece.expression {
			t.parts = append(t.parts, part{literal: piece.text})
			continue
		}
		compiled, found := p.program(piece.text, node.Pos)
		if found != nil {
			faults.Append(found)
			continue
		}
		perHost, found := names.check(compiled.references, node.Pos)
		faults.Append(found)
		t.PerHost = t.PerHost || perHost
		t.parts = append(t.parts, part{expression: &expression{compiled, piece.text, node.Pos, perHost}})
	}
	return t
}

func (p *Parser) program(source string, pos diag.Pos) (*program, diag.List) {
	if known, ok := p.programs[source]; ok {
		return known, nil
	}
	compiled, faults := newProgram(source, pos)
	if faults != nil {
		return nil, faults
	}
	if p.programs == nil {
		p.programs = map[string]*program{}
	}
	p.programs[source] = compiled
	return compiled, nil
}

func unknownTemplate(pos diag.Pos) *Template {
	return &Template{Skeleton: &document.Node{Type: document.Unknown, Pos: pos}, dynamic: true}
}
