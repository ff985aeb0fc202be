package document

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A Field is one key that Decode accepts for a struct.
type Field struct {
	Name, Doc string
	Type      reflect.Type
	// Enum holds the allowed words, if they are limited.
	Enum []string
	// These are the words of the arg tag.
	Required, Short, Script, File, Template, Host bool
	// Index leads to the field, as for reflect.Value.FieldByIndex.
	Index []int
}

var fieldCache sync.Map // reflect.Type to []Field

// Fields lists the keys of a struct, given a value, a pointer or its reflect.Type. Those of
// inlined structs are included, and fields without a yaml tag are not. The result is shared.
func Fields(v any) []Field {
	t, ok := v.(reflect.Type)
	if !ok {
		t = reflect.TypeOf(v)
	}
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	cached, ok := fieldCache.Load(t)
	if !ok {
		cached, _ = fieldCache.LoadOrStore(t, collectFields(t, nil))
	}
	fields, _ := cached.([]Field)
	return fields
}

func collectFields(t reflect.Type, parent []int) []Field {
	var fields []Field
	for f := range t.Fields() {
		index := slices.Concat(parent, f.Index)
		name, option, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		switch {
		case option == "inline":
			fields = append(fields, collectFields(f.Type, index)...)
		case f.IsExported() && name != "" && name != "-":
			fields = append(fields, newField(name, f, index))
		}
	}
	return fields
}

func newField(name string, f reflect.StructField, index []int) Field {
	arg := strings.Split(f.Tag.Get("arg"), ",")
	field := Field{
		Name: name, Doc: f.Tag.Get("doc"), Type: f.Type, Index: index,
		Required: slices.Contains(arg, "required"),
		Short:    slices.Contains(arg, "short"),
		Script:   slices.Contains(arg, "script"),
		File:     slices.Contains(arg, "file"),
		Template: slices.Contains(arg, "template"),
		Host:     slices.Contains(arg, "host"),
	}
	if enum := f.Tag.Get("enum"); enum != "" {
		field.Enum = strings.Split(enum, ",")
	}
	return field
}

// ShortField returns the field that a bare scalar or list fills, or nil if there is none.
// A list prefers a slice field, and a scalar any other.
func ShortField(fields []Field, n *Node) *Field {
	var fallback *Field
	for i := range fields {
		f := &fields[i]
		if !f.Short {
			continue
		}
		if (f.Type.Kind() == reflect.Slice) == (n.Type == List) {
			return f
		}
		if fallback == nil {
			fallback = f
		}
	}
	return fallback
}
