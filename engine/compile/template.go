package compile

import (
	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
)

// textTemplate reads and parses the file that a template argument names, once for each form.
// It returns nil if the file cannot be read.
func (o *Orchestration) textTemplate(f *form, field *document.Field, path *document.Node, faults *diag.List) *expr.Template {
	name := beside(path.Pos.File, path.Text)
	if known, ok := f.templates[name]; ok {
		return known
	}
	content := o.files.content(field, path, faults)
	if content.Type == document.Unknown {
		return nil
	}
	template, found := o.expressions.ParseText(name, string(document.Normalize([]byte(content.Text))), f.names)
	if faults.Append(found); found != nil {
		return nil
	}
	if f.templates == nil {
		f.templates = map[string]*expr.Template{}
	}
	f.templates[name] = template
	return template
}

// rendered replaces the path in a template argument with the file's text, evaluated.
func (c *compiler) rendered(f *form, field *document.Field, path *document.Node, at frame, faults *diag.List) *document.Node {
	if !path.IsScalar() {
		return path
	}
	template := c.textTemplate(f, field, path, faults)
	if template == nil {
		return &document.Node{Type: document.Unknown, Pos: path.Pos}
	}
	text, found := template.Node(at.scope)
	faults.Append(found)
	c.hasher.node(text)
	return text
}
