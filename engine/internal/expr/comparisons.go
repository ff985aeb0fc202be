package expr

import (
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// comparisonsPerStep is how many plain values Go compares in the time of one step of the interpreter.
const comparisonsPerStep = 25

func equalityPrice(args []ref.Val) uint64 {
	var t tally
	t.compare(args[0], args[1])
	return t.steps
}

func searchPrice(args []ref.Val) uint64 {
	list, isList := args[1].(traits.Lister)
	if !isList || !nested(args[0]) {
		return 1 + length(args[1])*plainCost(args[0])/comparisonsPerStep
	}
	var t tally
	for it := list.Iterator(); !t.spent() && it.HasNext() == types.True; {
		if t.compare(args[0], it.Next()) {
			break
		}
	}
	return 1 + t.steps
}

func distinctPrice(args []ref.Val) uint64 {
	list, isList := args[0].(traits.Lister)
	if !isList || length(list) > maxValues {
		return 1 + length(args[0])*length(args[0])
	}
	var t tally
	var kept []ref.Val
	var plain uint64
	for _, item := range elements(list) {
		if !nested(item) {
			plain += plainCost(item)
		} else if !slices.ContainsFunc(kept, func(earlier ref.Val) bool { return t.spent() || t.compare(item, earlier) }) {
			kept = append(kept, item)
		}
	}
	return length(list) + t.steps + plain*length(list)/comparisonsPerStep
}

// nested reports whether val holds values that an expression may have made.
func nested(val ref.Val) bool {
	switch unwrap(val).(type) {
	case traits.Lister, sortedMap:
		return true
	}
	return false
}

// plainCost makes the comparison of a long text count as many.
func plainCost(val ref.Val) uint64 {
	val = unwrap(val)
	data, _ := val.(types.Bytes)
	return 1 + uint64(len(textOf(val))+len(data))/(bytesPerValue*comparisonsPerStep)
}

// A tally follows comparisons to count their steps: lists that share their items take little to make, and may take years to compare.
type tally struct{ steps uint64 }

func (t *tally) spent() bool { return t.steps > costLimit }

// compare reports whether no difference was found. It gives up at the cost limit.
func (t *tally) compare(a, b ref.Val) (alike bool) {
	if t.steps++; t.spent() {
		return false
	}
	optional := a.Type() == types.OptionalType
	if optional != (b.Type() == types.OptionalType) {
		return false
	}
	if optional {
		return t.compareOptionals(a.(*types.Optional), b.(*types.Optional))
	}
	switch a := a.(type) {
	case traits.Lister:
		if b, ok := b.(traits.Lister); ok {
			return a.Size() == b.Size() && t.compareLists(a, b)
		}
	case sortedMap:
		if b, ok := b.(sortedMap); ok {
			return a.Size() == b.Size() && t.compareMaps(a, b)
		}
	}
	t.steps += min(plainCost(a), plainCost(b)) - 1
	return types.Equal(a, b) != types.False
}

func (t *tally) compareOptionals(a, b *types.Optional) bool {
	return a.HasValue() == b.HasValue() && (!a.HasValue() || t.compare(a.GetValue(), b.GetValue()))
}

func (t *tally) compareLists(a, b traits.Lister) bool {
	for i := range types.Int(length(a)) {
		if !t.compare(a.Get(i), b.Get(i)) {
			return false
		}
	}
	return true
}

// compareMaps goes on past a difference, since CEL takes the keys in any order.
func (t *tally) compareMaps(a, b sortedMap) bool {
	alike := true
	for it := a.Mapper.Iterator(); !t.spent() && it.HasNext() == types.True; {
		key := it.Next()
		other, found := b.Find(key)
		if !found {
			t.steps++
		}
		alike = found && t.compare(a.Get(key), other) && alike
	}
	return alike
}
