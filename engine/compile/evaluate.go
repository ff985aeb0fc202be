package compile

import (
	"crypto/sha256"
	"reflect"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/state"
)

// A frame is where a template is evaluated: in which file's scope, and for which host, if any.
type frame struct {
	scope *expr.Scope
	host  *state.Host
}

// on returns the frame of the main file for a host.
func (c *compiler) on(host *state.Host) frame {
	scope, ok := c.scopes[host]
	if !ok {
		if scope = c.root.WithHost(host); host != nil && c.hostVars != nil {
			scope = scope.WithHostVars(c.commonVars, c.hostVars)
		}
		c.scopes[host] = scope
	}
	return frame{scope, host}
}

// enterMain evaluates the variables that all hosts share, and keeps the others until they are used.
func (c *compiler) enterMain(params expr.Record, world *expr.Scope) {
	var common []expr.Variable
	for _, let := range c.lets {
		if let.Value.PerHost {
			c.hostVars = append(c.hostVars, let)
		} else {
			common = append(common, let)
		}
	}
	c.root, c.commonVars = c.enter(common, params, frame{scope: world})
}

// blame returns the host to name in a fault of the template.
func (f frame) blame(template *expr.Template) *state.Host {
	if template.PerHost {
		return f.host
	}
	return nil
}

// enter returns the scope inside a file, and the values of its variables.
func (c *compiler) enter(lets []expr.Variable, params expr.Record, at frame) (*expr.Scope, expr.Record) {
	vars := expr.Record{}
	at.scope = at.scope.WithParams(params).WithVars(vars)
	for _, let := range lets {
		vars[let.Name] = c.value(let.Value, at)
		at.scope = at.scope.WithVars(vars)
	}
	return at.scope, vars
}

func (c *compiler) value(template *expr.Template, at frame) expr.Value {
	value, faults := template.Value(at.scope)
	c.report(faults, at.blame(template))
	return value
}

// text evaluates a template that may be absent or null.
func (c *compiler) text(template *expr.Template, at frame, key string) (text string, known bool) {
	if template == nil {
		return "", true
	}
	value := c.value(template, at)
	text, ok := value.Text()
	if !ok && !value.IsNull() && !value.IsUnknown() {
		c.fail(template.Skeleton.Pos, at.blame(template), "", "%s must be text, not %s", key, value.Type())
	}
	return text, ok || value.IsNull()
}

type truth int

const (
	no truth = iota
	yes
	// maybe is what only discovery could decide.
	maybe
)

// holds evaluates a condition. An absent one holds; one that fails does not, so that what it
// guards is not evaluated.
func (c *compiler) holds(condition *expr.Template, at frame) truth {
	if condition == nil {
		return yes
	}
	value := c.value(condition, at)
	if value.IsUnknown() {
		if len(c.faults) > 0 {
			return no
		}
		return maybe
	}
	text, _ := value.Text()
	wanted, err := document.ParseBool(text)
	if err != nil {
		c.fail(condition.Skeleton.Pos, at.blame(condition), "", "the condition must be true or false, not %s", value.Type())
	}
	if wanted {
		return yes
	}
	return no
}

// fill evaluates a form into a struct, and returns a digest of what went in.
// Where something is unknown or faulty, the struct is only partly filled.
func (c *compiler) fill(f *form, at frame, into any) (sum digest, known bool) {
	node, faults := f.Node(at.scope)
	c.hasher.node(node)
	node = rewrite(node, reflect.TypeOf(into), func(field *document.Field, value *document.Node) *document.Node {
		switch {
		case value.Type == document.Unknown:
		case field.Script && !slices.Contains(f.scripts, value):
			faults.AddHint(f.placeOf(value).Pos, hintEnv, "a script cannot come from an expression")
		case field.Host:
			faults.Append(c.checkHost(value.Text, value.Pos))
		case field.File:
			return c.content(field, f.placeOf(value), &faults)
		case field.Template:
			return c.rendered(f, field, f.placeOf(value), at, &faults)
		}
		return value
	})
	faults.Append(document.Decode(node, into))
	c.report(faults, at.blame(f.Template))
	return c.hasher.sum(), len(faults) == 0 && node.IsKnown()
}

// placeOf moves a value that was written in the pillar to the form that took it from there.
func (f *form) placeOf(value *document.Node) *document.Node {
	if value.Pos.File == f.Skeleton.Pos.File {
		return value
	}
	place := f.Skeleton
	for len(place.Entries) == 1 {
		place = place.Entries[0].Value
	}
	moved := *value
	moved.Pos = place.Pos
	return &moved
}

// settle is fill for the arguments of a kind or a policy.
func (c *compiler) settle(name string, args *form, at frame, into any) (known bool) {
	sum, known := c.fill(args, at, into)
	if known {
		c.digests[into] = sum
		c.report(validate(name, into, args.Skeleton.Pos), at.blame(args.Template))
	}
	return known
}

// A fileContent is kept so that a file for many hosts is copied and hashed once.
type fileContent struct {
	node *document.Node
	sum  digest
}

func (c *compiler) content(field *document.Field, path *document.Node, faults *diag.List) *document.Node {
	if !path.IsScalar() {
		return path
	}
	name := beside(path.Pos.File, path.Text)
	content, ok := c.contents[name]
	if !ok {
		if content.node = c.files.content(field, path, faults); content.node.Type == document.Unknown {
			return content.node
		}
		content.sum = sha256.Sum256([]byte(content.node.Text))
		c.contents[name] = content
	}
	c.hasher.digest(content.sum)
	return content.node
}
