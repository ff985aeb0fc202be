package compile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/internal/expr"
	"orchd/engine/inventory"
)

// A Param describes one parameter of an orchestration.
type Param struct {
	Name string
	// Type is string, int, bool, duration, batch, host or list.
	Type string
	// Default is as it would be typed on the command line; it is empty if there is none.
	Default     string
	Required    bool
	Description string
	Enum        []string
}

const (
	typeString   = "string"
	typeInt      = "int"
	typeBool     = "bool"
	typeDuration = "duration"
	typeBatch    = "batch"
	typeHost     = "host"
	typeList     = "list"
)

type param struct {
	Param
	pos      diag.Pos
	fallback expr.Value
	// also holds the words that pass for a host or a group.
	also     []string
	ofGroups bool
	pattern  pattern
	// mayBeZero marks a batch that feeds max_down, where 0 has a meaning.
	mayBeZero bool
}

type paramDeclaration struct {
	Type        string         `yaml:"type" arg:"short" enum:"string,int,bool,duration,batch,host,list"`
	Default     *document.Node `yaml:"default"`
	Required    bool           `yaml:"required"`
	Description string         `yaml:"description"`
	Enum        []string       `yaml:"enum"`
	Pattern     pattern        `yaml:"pattern"`
	Also        []string       `yaml:"also"`
	Of          string         `yaml:"of" enum:"group"`
}

func (p *parser) param(entry document.Entry, mayBeZero bool) *param {
	var d paramDeclaration
	faults := document.Decode(p.constant(entry.Value, "a parameter's declaration"), &d)
	p.faults.Append(faults)
	declared := &param{
		Param: Param{Name: entry.Key, Type: d.typeName(), Required: d.Required, Description: d.Description, Enum: d.Enum},
		pos:   entry.Pos, also: d.Also, pattern: d.Pattern, ofGroups: d.Of != "", mayBeZero: mayBeZero,
	}
	if d.Also != nil && declared.Type != typeHost && !declared.ofGroups {
		p.faults.Add(entry.Pos, "also is only for parameters of type host, and lists of groups")
	}
	if declared.ofGroups && declared.Type != typeList {
		p.faults.Add(entry.Pos, "of is only for parameters of type list")
	}
	if d.Default == nil || faults != nil {
		return declared
	}
	if d.Required {
		p.faults.Add(d.Default.Pos, "parameter %q is required, so it cannot have a default", entry.Key)
	}
	var err error
	if declared.fallback, err = declared.accept(expr.Data(d.Default)); err != nil {
		p.faults.Add(d.Default.Pos, "default of %v", err)
	}
	var words []string
	for _, item := range listed(d.Default) {
		words = append(words, item.Text)
	}
	declared.Default = strings.Join(words, ",")
	return declared
}

// typeName takes a missing type from the default.
func (d *paramDeclaration) typeName() string {
	if d.Type != "" {
		return d.Type
	}
	if d.Default != nil && slices.Contains([]string{typeInt, typeBool, typeList}, string(d.Default.Type)) {
		return string(d.Default.Type)
	}
	return typeString
}

// accept converts a value to the parameter's type. Null stands for the default.
func (p *param) accept(value expr.Value) (expr.Value, error) {
	text, isScalar := value.Text()
	var err error
	switch {
	case value.IsUnknown():
	case p.Required && (value.IsNull() || isScalar && text == ""):
		err = errors.New("a value is required")
	case value.IsNull():
		value = p.fallback
	case p.Type == typeList:
		value, err = p.acceptList(value)
	default:
		value, err = p.acceptScalar(value)
	}
	if err != nil {
		return expr.Unknown(), fmt.Errorf("parameter %q: %w", p.Name, err)
	}
	return value, nil
}

func (p *param) acceptList(value expr.Value) (expr.Value, error) {
	if text, ok := value.Text(); ok {
		var words []string
		for word := range strings.SplitSeq(text, ",") {
			if word = strings.TrimSpace(word); word != "" {
				words = append(words, word)
			}
		}
		value = expr.Of(words)
	}
	items, ok := value.Items()
	if !ok {
		return value, fmt.Errorf("expected a list, found %s", value.Type())
	}
	for _, item := range items {
		text, _ := item.Text()
		if err := p.checkEnum(text); err != nil {
			return value, err
		}
	}
	return value, nil
}

func (p *param) acceptScalar(value expr.Value) (expr.Value, error) {
	text, ok := value.Text()
	if p.Type == typeHost {
		text, ok = value.HostName()
	}
	if !ok {
		return value, fmt.Errorf("expected a single value, found %s", value.Type())
	}
	if err := p.checkEnum(text); err != nil {
		return value, err
	}
	if p.pattern.whole != nil && !p.pattern.whole.MatchString(text) {
		return value, fmt.Errorf("%q does not fit; %s", text, cmp.Or(p.Description, "it must match "+p.pattern.whole.String()))
	}
	return p.convert(text)
}

func (p *param) convert(text string) (expr.Value, error) {
	switch p.Type {
	case typeInt:
		number, err := strconv.Atoi(text)
		if err != nil {
			err = fmt.Errorf("%q is not a whole number", text)
		}
		return expr.Of(number), err
	case typeBool:
		truth, err := document.ParseBool(text)
		return expr.Of(truth), err
	case typeDuration:
		duration, err := document.ParseDuration(text)
		return expr.Of(duration), err
	case typeBatch:
		if p.mayBeZero && text == "0" {
			return expr.Of(0), nil
		}
		batch, err := inventory.ParseBatch(text)
		return expr.Batch(batch), err
	}
	return expr.Of(text), nil
}

func (p *param) checkEnum(text string) error {
	if p.Enum == nil || slices.Contains(p.Enum, text) {
		return nil
	}
	return fmt.Errorf("%q is not allowed; %s", text, suggestOrList(text, p.Enum, "choices"))
}
