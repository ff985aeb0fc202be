package compile

import (
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

const (
	// maxSteps stops files that multiply each other's steps without end.
	maxSteps        = 10_000
	maxIncludeDepth = 32
)

type include struct {
	*header
	with map[string]*expr.Template
}

type hook struct {
	name string
	// required is nil where it is not set.
	required *expr.Template
}

// An expansion is a file, a hook or a block, and the place that called for it.
type expansion struct {
	name  string
	pos   diag.Pos
	block *document.Node
}

func (p *parser) include(node *document.Node, at site) (*include, []*stepSpec) {
	written, pos := p.word(node, keyInclude)
	if written == "" {
		return nil, nil
	}
	name, faults := p.files.findOrchestration(written, pos)
	p.faults.Append(faults)
	if faults != nil {
		return nil, nil
	}
	root := p.file(name)
	if root == nil {
		return nil, nil
	}
	if root.Get(keySteps) == nil {
		p.faults.Add(pos, "%s has no top-level steps to include", name)
		return nil, nil
	}
	included := &include{header: p.declarations(root), with: map[string]*expr.Template{}}
	p.with(node, included, at.names)
	included.names.Host, included.names.Repeated = at.names.Host, at.names.Item || at.names.Repeated
	p.variables(root, included.header)
	inside := included.site()
	inside.varying = at.varying
	return included, p.expandSteps(expansion{name: name, pos: pos}, root.Get(keySteps), inside)
}

// with parses the parameters that an include passes.
func (p *parser) with(node *document.Node, included *include, names expr.Names) {
	for _, entry := range p.entries(node.Get("with"), "with") {
		known := included.paramNames()
		i := slices.Index(known, entry.Key)
		if i < 0 {
			p.faults.AddHint(entry.Pos, suggestOrList(entry.Key, known, "parameters"), "the included file has no parameter %q", entry.Key)
			continue
		}
		value := p.note(p.expressions.Parse(entry.Value, names))
		included.with[entry.Key], included.names.Params[entry.Key] = value, value.PerHost
		if !value.Constant() {
			continue
		}
		if _, err := included.params[i].accept(expr.Data(value.Skeleton)); err != nil {
			p.faults.Add(entry.Value.Pos, "%v", err)
		}
	}
	for _, declared := range included.params {
		if declared.Required && included.with[declared.Name] == nil {
			p.faults.AddHint(node.Pos, "pass it under with", "the included file requires parameter %q", declared.Name)
		}
	}
}

func (p *parser) hook(node *document.Node, at site) (*hook, []*stepSpec) {
	name, pos := p.word(node, keyHook)
	if name == "" {
		return nil, nil
	}
	p.hooksUsed[name] = true
	h := &hook{name: name, required: p.template(node.Get("required"), at.names)}
	if h.required != nil {
		p.faults.Append(document.Decode(h.required.Skeleton, new(bool)))
	}
	at.names = expr.Names{Params: p.names.Params, Vars: p.names.Vars, Host: at.names.Host, Foreign: true}
	at.blocks, at.ids = p.blocks, stepIDs{}
	return h, p.expandSteps(expansion{name: "hook " + name, pos: pos}, p.hooks[name], at)
}

// word returns the constant name that a key must have, or "" after a fault.
func (p *parser) word(node *document.Node, key string) (string, diag.Pos) {
	value := p.constant(node.Get(key), key)
	if value == nil {
		return "", diag.Pos{}
	}
	if value.Text == "" {
		p.faults.Add(value.Pos, "%s needs a name", key)
	}
	return value.Text, value.Pos
}

func (p *parser) expandSteps(next expansion, steps *document.Node, at site) []*stepSpec {
	return expand(p, next, func() []*stepSpec { return p.steps(steps, at) })
}

// expand parses what an include, a hook or a block stands for, unless that leads back to it.
func expand[T any](p *parser, next expansion, parse func() []T) []T {
	if i := slices.IndexFunc(p.expanding, func(e expansion) bool { return e.name == next.name && e.block == next.block }); i >= 0 {
		path := []string{next.name}
		for _, e := range append(slices.Clone(p.expanding[i+1:]), next) {
			path = append(path, e.name+" ("+e.pos.String()+")")
		}
		what := "includes"
		if next.block != nil {
			what = keyBlocks
		}
		p.faults.Add(next.pos, "%s form a cycle: %s", what, strings.Join(path, " -> "))
		return nil
	}
	if len(p.expanding) >= maxIncludeDepth {
		p.faults.Add(next.pos, "includes and hooks are nested deeper than the limit of %d levels", maxIncludeDepth)
		return nil
	}
	p.expanding = append(p.expanding, next)
	defer func() { p.expanding = p.expanding[:len(p.expanding)-1] }()
	return parse()
}

// roomForStep counts one more step, or policy, against the limit.
func (p *parser) roomForStep() bool {
	if p.stepCount++; p.stepCount == maxSteps+1 {
		p.faults.Add(diag.Pos{File: p.main}, "the file and its blocks, includes and hooks expand to more than %d steps", maxSteps)
	}
	return p.stepCount <= maxSteps
}
