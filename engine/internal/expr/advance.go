package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// advancePrices covers the functions whose work can dwarf the cost of making their arguments.
// CEL charges for a call once it has returned, and by then one of these has taken hours or all memory.
var advancePrices = prices{
	operators.Equals:    equalityPrice,
	operators.NotEquals: equalityPrice,
	operators.In:        searchPrice,
	"distinct":          distinctPrice,
	"flatten":           func(args []ref.Val) uint64 { return weight(args[0]) },
	"format":            func(args []ref.Val) uint64 { return weight(args[1]) },
	"join": func(args []ref.Val) uint64 {
		return weight(args[0]) + length(args[0])*uint64(len(textOf(args[len(args)-1])))/bytesPerValue
	},
	"replace": func(args []ref.Val) uint64 {
		return uint64(strings.Count(textOf(args[0]), textOf(args[1]))) * uint64(len(textOf(args[2]))) / bytesPerValue
	},
}

// weight counts the values in val, and is past the cost limit if they are more than a result may hold.
func weight(val ref.Val) uint64 {
	if room := spend(maxValues, val); room >= 0 {
		return uint64(maxValues - room)
	}
	return costLimit + 1
}

func textOf(val ref.Val) string {
	text, _ := val.(types.String)
	return string(text)
}

// priceInAdvance is the decorator that refuses a call which alone would pass the cost limit.
func priceInAdvance(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := node.(interpreter.InterpretableCall)
	if !ok || advancePrices[call.Function()] == nil {
		return node, nil
	}
	binding, err := bindingOf(call.Function())
	if binding == nil {
		return node, err
	}
	price := advancePrices[call.Function()]
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		switch {
		case price(args) > costLimit:
			// This is how CEL's own limit ends an evaluation, which `||` cannot absorb as it would an error.
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"})
		case len(args) == 1 && binding.Unary != nil:
			return binding.Unary(args[0])
		case len(args) == 2 && binding.Binary != nil:
			return binding.Binary(args[0], args[1])
		}
		return binding.Function(args...)
	}), nil
}

// bindingOf returns the binding that picks the function's overload and checks the arguments' types, or nil.
func bindingOf(function string) (*functions.Overload, error) {
	// The interpreter does these two itself, so theirs are placeholders.
	switch function {
	case operators.Equals:
		return &functions.Overload{Binary: types.Equal}, nil
	case operators.NotEquals:
		return &functions.Overload{Binary: func(a, b ref.Val) ref.Val { return types.Bool(types.Equal(a, b) != types.True) }}, nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	bindings, err := env.Functions()[function].Bindings()
	if i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == function }); i >= 0 {
		return bindings[i], err
	}
	return nil, err
}
