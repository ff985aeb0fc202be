package compile

import (
	"cmp"
	"os"
	"reflect"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/state"
)

// A form is a template that fills a struct: the arguments of a kind, or settings of the language.
type form struct {
	*expr.Template
	// scripts holds the scripts as they were written. Any other came from an expression.
	scripts []*document.Node
	names   expr.Names
	// templates holds the files that its template arguments name.
	templates map[string]*expr.Template
}

const hintEnv = `pass the value through env, as in env: {NAME: "${{ ... }}"}, and write "$NAME" in the script`

// form parses a node, and checks its constant parts by decoding them into blank.
func (p *parser) form(node *document.Node, names expr.Names, blank any) *form {
	f := &form{names: names, Template: p.note(p.expressions.Parse(cmp.Or(node, &document.Node{Type: document.Null}), names))}
	filled := rewrite(f.Skeleton, reflect.TypeOf(blank), func(field *document.Field, value *document.Node) *document.Node {
		switch {
		case field.Script && value.Type == document.Unknown:
			p.faults.AddHint(value.Pos, hintEnv, "a script cannot hold an expression")
		case field.Script:
			f.scripts = append(f.scripts, value)
		case field.File:
			return p.files.content(field, value, &p.faults)
		case field.Template:
			// Where an expression names the file, nobody can tell yet whether it uses the host.
			perHost := value.Type == document.Unknown
			if value.IsScalar() {
				text := p.textTemplate(f, field, value, &p.faults)
				perHost = text != nil && text.PerHost
			}
			if perHost {
				p.perHostCount++
				f.PerHost = true
			}
		}
		return value
	})
	p.faults.Append(document.Decode(filled, blank))
	return f
}

// arguments is form for the entry that names a kind or a policy.
func (p *parser) arguments(entry document.Entry, names expr.Names, blank any) *form {
	node, before := entry.Value, len(p.faults)
	if node.IsNull() {
		node = &document.Node{Type: document.Null, Pos: entry.Pos}
	}
	f := p.form(node, names, blank)
	if f.Constant() && len(p.faults) == before {
		p.faults.Append(validate(entry.Key, blank, node.Pos))
	}
	return f
}

func validate(name string, value any, pos diag.Pos) diag.List {
	var faults diag.List
	if validator, ok := value.(state.Validator); ok {
		if err := validator.Validate(); err != nil {
			faults.Add(pos, "%s: %v", name, err)
		}
	}
	return faults
}

// content replaces the path in a file argument with the file's bytes, as they are.
func (l *fileSet) content(field *document.Field, path *document.Node, faults *diag.List) *document.Node {
	if !path.IsScalar() {
		return path
	}
	data, err := l.read(beside(path.Pos.File, path.Text), os.ReadFile)
	if err != nil {
		faults.Add(path.Pos, "%s: %v", field.Name, err)
		return &document.Node{Type: document.Unknown, Pos: path.Pos}
	}
	return &document.Node{Type: document.String, Text: string(data), Pos: path.Pos}
}

// A visitor is shown the value of a script, file, template or host field, and returns what shall stand there.
type visitor func(field *document.Field, value *document.Node) *document.Node

// rewrite visits the marked fields that a node would fill in a value of the given type, at any
// depth. It copies what it changes.
func rewrite(node *document.Node, of reflect.Type, visit visitor) *document.Node {
	if of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice && node.Type != document.List {
		return rewrite(node, of.Elem(), visit)
	}
	switch {
	case node.IsNull():
	case of.Kind() == reflect.Slice:
		return rewriteItems(node, func(item *document.Node) *document.Node { return rewrite(item, of.Elem(), visit) })
	case of.Kind() == reflect.Struct && node.Type == document.Map:
		return rewriteEntries(node, document.Fields(of), visit)
	case of.Kind() == reflect.Struct:
		if short := document.ShortField(document.Fields(of), node); short != nil {
			return rewriteField(node, short, visit)
		}
	}
	return node
}

func rewriteField(node *document.Node, field *document.Field, visit visitor) *document.Node {
	switch {
	case node.IsNull():
		return node
	case field.Script || field.File || field.Template || field.Host:
		return rewriteItems(node, func(item *document.Node) *document.Node { return visit(field, item) })
	}
	return rewrite(node, field.Type, visit)
}

// rewriteItems changes each item of a list, or else the node itself.
func rewriteItems(node *document.Node, change func(*document.Node) *document.Node) *document.Node {
	if node.Type != document.List {
		return change(node)
	}
	changed := &document.Node{Type: document.List, Pos: node.Pos, Items: make([]*document.Node, len(node.Items))}
	for i, item := range node.Items {
		changed.Items[i] = change(item)
	}
	return changed
}

func rewriteEntries(node *document.Node, fields []document.Field, visit visitor) *document.Node {
	result := node
	for i, entry := range node.Entries {
		at := slices.IndexFunc(fields, func(field document.Field) bool { return field.Name == entry.Key })
		if at < 0 {
			continue
		}
		if value := rewriteField(entry.Value, &fields[at], visit); value != entry.Value {
			if result == node {
				result = &document.Node{Type: document.Map, Pos: node.Pos, Entries: slices.Clone(node.Entries)}
			}
			result.Entries[i].Value = value
		}
	}
	return result
}

func keysOf(value any) []string {
	var keys []string
	for _, field := range document.Fields(value) {
		keys = append(keys, field.Name)
	}
	return keys
}
