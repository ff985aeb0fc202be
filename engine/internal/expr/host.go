package expr

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"orchd/engine/state"
)

const (
	specField    = "spec"
	digestsField = "spec_digests"
)

// A hostSpec is what the hosts of a group share.
type hostSpec struct{ content, digests ref.Val }

var (
	// hostFields are the keys of a host object: the JSON names of state.Host, and its spec.
	hostFields = append(jsonNames(reflect.TypeFor[state.Host]()), specField, digestsField)
	// configuredFields are those that are known without discovery. No host then counts as in maintenance.
	configuredFields = []string{"name", "address", "roles", "group", "zone", "labels", "maintenance", specField, digestsField}
)

func hostObject(host *state.Host, spec hostSpec, offline bool) ref.Val {
	values := fieldValues(reflect.ValueOf(host).Elem())
	values[specField], values[digestsField] = spec.content, spec.digests
	if offline {
		for name := range values {
			if !slices.Contains(configuredFields, name) {
				values[name] = unknown
			}
		}
	}
	return newMap(hostFields, values)
}

// jsonName is empty for a field that is not stored, and that a resumed run would therefore lack.
func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if name == "-" {
		return ""
	}
	return name
}

func jsonNames(of reflect.Type) []string {
	var names []string
	for field := range of.Fields() {
		if name := jsonName(field); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func fieldValues(object reflect.Value) map[string]ref.Val {
	values := make(map[string]ref.Val, object.NumField()+1)
	for field, value := range object.Fields() {
		if name := jsonName(field); name != "" {
			values[name] = fromGo(value)
		}
	}
	return values
}

func fromGo(value reflect.Value) ref.Val {
	switch value.Kind() {
	case reflect.Pointer:
		if value.IsNil() {
			return types.NullValue
		}
		return fromGo(value.Elem())
	case reflect.Slice:
		items := make([]ref.Val, value.Len())
		for i := range items {
			items[i] = fromGo(value.Index(i))
		}
		return newList(items)
	case reflect.Map:
		values := make(map[string]ref.Val, value.Len())
		for key, item := range value.Seq2() {
			values[key.String()] = fromGo(item)
		}
		return newMap(slices.Sorted(maps.Keys(values)), values)
	case reflect.Struct:
		if moment, ok := reflect.TypeAssert[time.Time](value); ok {
			return types.Timestamp{Time: moment.UTC()}
		}
		return newMap(jsonNames(value.Type()), fieldValues(value))
	case reflect.String:
		return types.String(value.String())
	}
	return types.DefaultTypeAdapter.NativeToValue(value.Interface())
}
