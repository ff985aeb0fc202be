package expr

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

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
	result := p.scalar(fixed(node.Pos), []piece{{text: node.Text, expression: true}}, names, &faults)
	return result, faults
}

// ParseText makes a template of a whole file. It always yields text.
func (p *Parser) ParseText(file, text string, names Names) (*Template, diag.List) {
	var faults diag.List
	result := p.text(text, within(file, text), names, &faults)
	result.text = true
	return result, faults
}

// Names reports whether any expression so far names that parameter or variable, as in Names("vars", "due").
func (p *Parser) Names(root, key string) bool {
	for _, compiled := range p.programs {
		if slices.ContainsFunc(compiled.references, func(r reference) bool { return r.root == root && (len(r.keys) == 0 || r.keys[0] == key) }) {
			return true
		}
	}
	return false
}

// A locator skips so many bytes of a text, and gives the position at which source comes next.
type locator func(skip int, source string) diag.Pos

// fixed serves a YAML scalar, whose quotes and folding hide where its parts stand.
func fixed(pos diag.Pos) locator { return func(int, string) diag.Pos { return pos } }

func within(file, text string) locator {
	pos := diag.Pos{File: file, Line: 1, Column: 1}
	return func(skip int, source string) diag.Pos {
		skip += strings.Index(text[skip:], source)
		passed := text[:skip]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			pos.Line, pos.Column, passed = pos.Line+strings.Count(passed, "\n"), 1, passed[last+1:]
		}
		pos.Column, text = pos.Column+utf8.RuneCountInString(passed), text[skip:]
		return pos
	}
}

func (p *Parser) tree(node *document.Node, names Names, faults *diag.List) *Template {
	switch {
	case node.Type == document.List || node.Type == document.Map:
		return p.collection(node, names, faults)
	case node.Type != document.String || !strings.Contains(node.Text, opening):
		return &Template{Skeleton: node}
	}
	return p.text(node.Text, fixed(node.Pos), names, faults)
}

func (p *Parser) text(text string, at locator, names Names, faults *diag.List) *Template {
	pieces, err := split(text)
	if fault, ok := errors.AsType[splitError](err); ok {
		pos := at(fault.offset, "")
		faults.AddHint(pos, "write $${{ for a literal ${{", "%v", err)
		return unknownTemplate(pos)
	}
	if len(pieces) == 1 && !pieces[0].expression {
		return &Template{Skeleton: &document.Node{Type: document.String, Text: pieces[0].text, Pos: at(0, "")}}
	}
	return p.scalar(at, pieces, names, faults)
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

func (p *Parser) scalar(at locator, pieces []piece, names Names, faults *diag.List) *Template {
	t, skip := unknownTemplate(at(0, "")), 0
	for _, piece := range pieces {
		if !piece.expression {
			t.parts = append(t.parts, part{literal: piece.text})
			skip += len(piece.text)
			continue
		}
		pos := at(skip, piece.text)
		skip = len(piece.text)
		compiled, found := p.program(piece.text, pos)
		if found != nil {
			faults.Append(found)
			continue
		}
		perHost, found := names.check(compiled.references, pos)
		faults.Append(found)
		t.PerHost = t.PerHost || perHost
		t.parts = append(t.parts, part{expression: &expression{compiled, piece.text, pos, perHost}})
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
