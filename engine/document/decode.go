package document

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"orchd/engine/diag"
)

// An Unmarshaler decodes itself. It is never given a Null or an Unknown node.
type Unmarshaler interface {
	UnmarshalNode(n *Node) diag.List
}

// A Vetter is a struct with a rule that spans its fields. Decode asks it once they are all
// known and free of faults, and reports its error at the struct's own position.
type Vetter interface {
	Vet() error
}

// Decode fills what into points to from n, guided by the tags that Fields reads. Whatever n
// leaves out, or gives as Null or Unknown, keeps its value. All faults are reported.
func Decode(n *Node, into any) diag.List {
	if n == nil {
		n = &Node{Type: Null}
	}
	var d decoder
	d.value(n, reflect.ValueOf(into).Elem(), &Field{})
	return d.faults
}

type decoder struct{ faults diag.List }

var nodeType = reflect.TypeFor[*Node]()

// value decodes n into v, which is the field f or a part of it.
func (d *decoder) value(n *Node, v reflect.Value, f *Field) {
	if v.Type() == nodeType {
		v.Set(reflect.ValueOf(n))
		return
	}
	if n.Type == Unknown || n.Type == Null && v.Kind() != reflect.Struct || d.custom(n, v, f) {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(v.Type().Elem()) // The default may be shared.
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		d.value(n, fresh.Elem(), f)
		v.Set(fresh)
	case reflect.Struct:
		before := len(d.faults)
		d.structure(n, v, f)
		if vetter, ok := v.Addr().Interface().(Vetter); ok && len(d.faults) == before && n.IsKnown() {
			if err := vetter.Vet(); err != nil {
				d.faults.Add(n.Pos, "%s%v", f.prefix(), err)
			}
		}
	case reflect.Slice:
		d.list(n, v, f)
	case reflect.Map:
		d.mapping(n, v, f)
	default:
		d.scalar(n, f, func(text string) error { return setScalar(v, text) })
	}
}

// custom decodes the types that parse themselves, and reports whether v is one.
func (d *decoder) custom(n *Node, v reflect.Value, f *Field) bool {
	switch target := v.Addr().Interface().(type) {
	case *json.RawMessage:
		if n.IsKnown() {
			*target = n.JSON()
		}
	case Unmarshaler:
		if n.Type != Null {
			d.faults.Append(target.UnmarshalNode(n))
		}
	case encoding.TextUnmarshaler:
		if n.Type != Null {
			d.scalar(n, f, func(text string) error { return setText(target, text) })
		}
	default:
		return false
	}
	return true
}

func (d *decoder) scalar(n *Node, f *Field, set func(text string) error) {
	switch {
	case !n.IsScalar():
		d.mismatch(n, f, "a single value")
	case f.Enum != nil && !slices.Contains(f.Enum, n.Text):
		d.faults.AddHint(n.Pos, diag.Suggest(n.Text, f.Enum), "%s%q is not one of %s", f.prefix(), n.Text, strings.Join(f.Enum, ", "))
	default:
		if err := set(n.Text); err != nil {
			d.faults.Add(n.Pos, "%s%v", f.prefix(), err)
		}
	}
}

func (d *decoder) mismatch(n *Node, f *Field, want string) {
	var hint string
	if n.Type == Map && len(n.Entries) == 1 && strings.Contains(n.Entries[0].Key, " ") {
		hint = `put text that holds ": " in quotes`
	}
	d.faults.AddHint(n.Pos, hint, "%sexpected %s, found %s", f.prefix(), want, n.Describe())
}

func (f *Field) prefix() string {
	if f.Name == "" {
		return ""
	}
	return f.Name + ": "
}

func (d *decoder) list(n *Node, v reflect.Value, f *Field) {
	items := n.Items
	if n.Type != List {
		items = []*Node{n}
	}
	list := reflect.MakeSlice(v.Type(), len(items), len(items))
	for i, item := range items {
		if item.Type == Null && v.Type().Elem() != nodeType {
			d.faults.Add(item.Pos, "%sitem %d is empty", f.prefix(), i+1)
			continue
		}
		d.value(item, list.Index(i), f)
	}
	v.Set(list)
}

func (d *decoder) mapping(n *Node, v reflect.Value, f *Field) {
	if n.Type != Map {
		d.mismatch(n, f, "a map")
		return
	}
	m := reflect.MakeMapWithSize(v.Type(), len(n.Entries))
	for _, entry := range n.Entries {
		element := reflect.New(v.Type().Elem()).Elem()
		d.value(entry.Value, element, &Field{Name: entry.Key, Enum: f.Enum})
		m.SetMapIndex(reflect.ValueOf(entry.Key).Convert(v.Type().Key()), element)
	}
	v.Set(m)
}

func (d *decoder) structure(n *Node, v reflect.Value, f *Field) {
	fields, entries := Fields(v.Type()), n.Entries
	if n.Type != Map && n.Type != Null {
		short := ShortField(fields, n)
		if short == nil {
			d.mismatch(n, f, "a map"+keyList(" with the keys ", fields))
			return
		}
		if n.Type == List && short.Type.Kind() == reflect.String && f.Name != "" {
			d.mismatch(n, f, "a single value") // under the key that the user wrote
			return
		}
		entries = []Entry{{Key: short.Name, Pos: n.Pos, Value: n}}
	}
	for _, entry := range entries {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == entry.Key })
		if i < 0 {
			d.faults.AddHint(entry.Pos, keyHint(entry, fields), "unknown key %q", visibleKey(entry))
		} else if !entry.Value.IsNull() {
			d.value(entry.Value, v.FieldByIndex(fields[i].Index), &fields[i])
		}
	}
	d.checkRequired(n.Pos, entries, fields)
}

func (d *decoder) checkRequired(pos diag.Pos, entries []Entry, fields []Field) {
	given := Node{Entries: entries}
	for i := range fields {
		if f := &fields[i]; f.Required && given.Get(f.Name).IsNull() {
			d.faults.Add(pos, "%q is required", f.Name)
		}
	}
}

// runTogether reports whether the entry was typed as {key:value}, which YAML reads as one key.
func runTogether(entry Entry) bool { return entry.Value.IsNull() && strings.Contains(entry.Key, ":") }

// visibleKey leaves out a value that ran into its key, since it may be a secret.
func visibleKey(entry Entry) string {
	if name, _, _ := strings.Cut(entry.Key, ":"); runTogether(entry) {
		return name + ":..."
	}
	return entry.Key
}

func keyHint(entry Entry, fields []Field) string {
	if runTogether(entry) {
		return "put a space after the colon"
	}
	if hint := diag.Suggest(entry.Key, fieldNames(fields)); hint != "" {
		return hint
	}
	if len(fields) == 0 {
		return "no keys are taken here"
	}
	return keyList("the keys are ", fields)
}

func keyList(lead string, fields []Field) string {
	if len(fields) == 0 {
		return ""
	}
	return lead + strings.Join(fieldNames(fields), ", ")
}

func fieldNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
