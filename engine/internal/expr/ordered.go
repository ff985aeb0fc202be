package expr

import (
	"cmp"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"orchd/engine/document"
)

// An orderedMap always iterates in the same order. CEL's own maps do not, and a resumed run
// must compile to the same plan.
type orderedMap struct {
	traits.Mapper
	keys []string
	// origin is set in a map of the pillar.
	origin *document.Node
}

func newMap(keys []string, values map[string]ref.Val) *orderedMap {
	return &orderedMap{Mapper: types.NewMap(types.DefaultTypeAdapter, values), keys: keys}
}

func (m *orderedMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, m.keys).Iterator()
}

func (m *orderedMap) IsZeroValue() bool { return len(m.keys) == 0 }

// A sortedMap is the value of a map literal, whose keys need not be strings.
type sortedMap struct{ traits.Mapper }

func (m sortedMap) Iterator() traits.Iterator {
	keys := elements(m.Mapper)
	slices.SortFunc(keys, func(a, b ref.Val) int {
		return cmp.Or(cmp.Compare(a.Type().TypeName(), b.Type().TypeName()), cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)))
	})
	return newList(keys).Iterator()
}

func (m sortedMap) IsZeroValue() bool { return m.Size() == types.IntZero }

// sortMapLiterals is the decorator that makes map literals yield a sortedMap.
func sortMapLiterals(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if literal, ok := node.(interpreter.InterpretableConstructor); ok && literal.Type() == types.MapType {
		return mapLiteral{literal}, nil
	}
	return node, nil
}

type mapLiteral struct {
	interpreter.InterpretableConstructor
}

func (l mapLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := l.InterpretableConstructor.Exec(frame)
	if m, ok := value.(traits.Mapper); ok {
		return sortedMap{m}
	}
	return value
}

func (l mapLiteral) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, l.Exec)
}

func newList(items []ref.Val) traits.Lister {
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

// elements returns the items of a list or the keys of a map.
func elements(of traits.Iterable) []ref.Val {
	var all []ref.Val
	for it := of.Iterator(); it.HasNext() == types.True; {
		all = append(all, it.Next())
	}
	return all
}
