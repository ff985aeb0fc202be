package expr

import (
	"fmt"
	"strconv"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// A Value is what an expression yields. The zero value is null.
type Value struct{ val ref.Val }

// unknown stands for what an offline plan cannot know, and for the value of an expression
// that failed, so that one fault does not cause others.
var unknown = types.NewUnknown(0, nil)

// Unknown returns the value that makes unknown whatever depends on it.
func Unknown() Value { return Value{unknown} }

// Of returns the value of a Go scalar, duration or list of strings.
func Of[T string | int | bool | time.Duration | []string](value T) Value {
	return Value{types.DefaultTypeAdapter.NativeToValue(value)}
}

// Data returns the value of a tree as it stands: no text in it is evaluated.
func Data(node *document.Node) Value { return Value{fromNode(node)} }

func (v Value) cel() ref.Val {
	if v.val == nil {
		return types.NullValue
	}
	return v.val
}

// IsUnknown reports whether the value cannot be told.
func (v Value) IsUnknown() bool { return types.IsUnknown(v.cel()) }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.cel() == types.NullValue }

// Type names the value's type for an error message, as in "a list".
func (v Value) Type() string {
	switch v.cel().(type) {
	case types.Null:
		return "null"
	case types.Int, types.Uint, types.Double:
		return "a number"
	case types.Duration:
		return "a duration"
	case types.Timestamp:
		return "a time"
	}
	return "a " + v.val.Type().TypeName()
}

// Text returns a scalar other than null in the form in which a file would give it.
func (v Value) Text() (string, bool) {
	switch val := v.val.(type) {
	case types.String:
		return string(val), true
	case types.Bytes:
		return string(val), true
	case types.Bool:
		return strconv.FormatBool(bool(val)), true
	case types.Int:
		return strconv.FormatInt(int64(val), 10), true
	case types.Uint:
		return strconv.FormatUint(uint64(val), 10), true
	case types.Double:
		return formatFloat(float64(val)), true
	case types.Duration:
		return val.String(), true
	case types.Timestamp:
		return val.UTC().Format(time.RFC3339Nano), true
	}
	return "", false
}

// Items returns the items of a list.
func (v Value) Items() ([]Value, bool) {
	list, ok := v.val.(traits.Lister)
	if !ok {
		return nil, false
	}
	var items []Value
	for _, item := range elements(list) {
		items = append(items, Value{item})
	}
	return items, true
}

// HostName returns the name of a host that is given as an object or by its name.
func (v Value) HostName() (string, bool) {
	if object, ok := v.val.(traits.Mapper); ok {
		name, _ := object.Find(types.String("name"))
		return Value{name}.Text()
	}
	return v.Text()
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

func fromNode(node *document.Node) ref.Val { return convert(node, fromNode) }

// convert keeps as text any number that would not print back as it was typed.
func convert(node *document.Node, child func(*document.Node) ref.Val) ref.Val {
	if node == nil {
		return types.NullValue
	}
	switch node.Type {
	case document.Null:
		return types.NullValue
	case document.Bool:
		return types.Bool(node.Text == "true")
	case document.Int, document.Float:
		if i, err := strconv.ParseInt(node.Text, 10, 64); err == nil && strconv.FormatInt(i, 10) == node.Text {
			return types.Int(i)
		}
		if f, err := strconv.ParseFloat(node.Text, 64); err == nil && formatFloat(f) == node.Text {
			return types.Double(f)
		}
	case document.List:
		items := make([]ref.Val, len(node.Items))
		for i, item := range node.Items {
			items[i] = child(item)
		}
		return newList(items)
	case document.Map:
		values := make(map[string]ref.Val, len(node.Entries))
		for _, entry := range node.Entries {
			values[entry.Key] = child(entry.Value)
		}
		return newMap(node.Keys(), values)
	}
	return types.String(node.Text)
}

// toNode turns a value into a tree whose nodes all stand at pos, but for the maps of the pillar.
func toNode(val ref.Val, pos diag.Pos) *document.Node {
	if m, ok := unwrap(val).(*orderedMap); ok && m.origin != nil {
		return m.origin
	}
	node := &document.Node{Type: document.String, Pos: pos}
	switch val := unwrap(val).(type) {
	case *types.Unknown:
		node.Type = document.Unknown
	case types.Null:
		node.Type = document.Null
	case traits.Lister:
		node.Type = document.List
		for _, item := range elements(val) {
			node.Items = append(node.Items, toNode(item, pos))
		}
	case traits.Mapper:
		node.Type = document.Map
		for _, key := range elements(val) {
			node.Entries = append(node.Entries, document.Entry{Key: scalarText(key), Pos: pos, Value: toNode(val.Get(key), pos)})
		}
	default:
		node.Type, node.Text = scalarType(val), scalarText(val)
	}
	return node
}

func scalarType(val ref.Val) document.Type {
	switch val.(type) {
	case types.Bool:
		return document.Bool
	case types.Int, types.Uint:
		return document.Int
	case types.Double:
		return document.Float
	}
	return document.String
}

func scalarText(val ref.Val) string {
	if text, ok := (Value{val}).Text(); ok {
		return text
	}
	return fmt.Sprint(val)
}

// unwrap turns an optional into its value, or into null.
func unwrap(val ref.Val) ref.Val {
	optional, ok := val.(*types.Optional)
	switch {
	case !ok:
		return val
	case optional.HasValue():
		return unwrap(optional.GetValue())
	}
	return types.NullValue
}
