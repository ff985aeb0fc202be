package expr

import (
	"math/bits"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	// costLimit ends a runaway expression well within a second. Looking up each of 5,000 hosts
	// in a list of them all costs a third of it.
	costLimit = 3_000_000
	// maxValues bounds what one scalar yields, so that variables cannot double each other without end.
	maxValues = 250_000
	// bytesPerValue makes a long text count as many values.
	bytesPerValue = 64
	// regexpSteps is the time of compiling a regular expression, which each match does anew.
	regexpSteps = 100
)

// prices says what some functions cost, by the time that they take. CEL's own prices would refuse
// to sort a few thousand names, and let a loop over a regular expression run for seconds.
type prices map[string]func(args []ref.Val) uint64

var ownPrices = prices{
	operators.Equals:    equalityPrice,
	operators.NotEquals: equalityPrice,
	operators.In:        searchPrice,
	"distinct":          distinctPrice,
	"matches": func(args []ref.Val) uint64 {
		text, _ := args[0].(types.String)
		return regexpSteps + uint64(len(text))
	},
	"sort":                  sortPrice,
	"@sortByAssociatedKeys": sortPrice,
}

func sortPrice(args []ref.Val) uint64 {
	items := length(args[0])
	return 1 + items*uint64(bits.Len64(items))
}

// CallCost prices a call whose types were not known before it was made.
func (p prices) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if price := p[function]; price != nil {
		return new(price(args))
	}
	return nil
}

// limits returns the options that stop a program at costLimit.
func limits(env *cel.Env) []cel.ProgramOption {
	var overloads []cost.TrackerOption
	functions := env.Functions()
	for name, price := range ownPrices {
		for _, overload := range functions[name].OverloadDecls() {
			overloads = append(overloads, cost.OverloadTracker(overload.ID(), func(args []ref.Val, _ ref.Val) *uint64 { return new(price(args)) }))
		}
	}
	return []cel.ProgramOption{cel.CostTracking(ownPrices), cel.CostTrackerOptions(overloads...), cel.CostLimit(costLimit)}
}

func length(val ref.Val) uint64 {
	if list, ok := val.(traits.Lister); ok {
		size, _ := list.Size().(types.Int)
		return uint64(size)
	}
	return 0
}

// spend returns what is left of room once val is counted, which is negative if val is too large.
// Hosts and the maps of the pillar count as one value, since no expression made them.
func spend(room int, val ref.Val) int {
	switch val := unwrap(val).(type) {
	case types.String:
		room -= len(val) / bytesPerValue
	case types.Bytes:
		room -= len(val) / bytesPerValue
	case traits.Lister:
		if length(val) > maxValues {
			return -1
		}
		for it := val.Iterator(); room >= 0 && it.HasNext() == types.True; {
			room = spend(room, it.Next())
		}
	case sortedMap:
		for it := val.Mapper.Iterator(); room >= 0 && it.HasNext() == types.True; {
			room = spend(room, val.Get(it.Next()))
		}
	}
	return room - 1
}
