package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"orchd/engine/diag"
)

// An expression is a program in its place.
type expression struct {
	*program
	source  string
	pos     diag.Pos
	perHost bool
}

type outcome struct {
	value  ref.Val
	faults diag.List
}

// evaluate yields unknown where it fails.
func (e *expression) evaluate(scope *Scope) outcome {
	if known, ok := scope.settled[e]; ok {
		return known
	}
	if e.perHost && scope.hostVars != nil {
		scope.hostVars.provide(e.references)
	}
	value, _, err := e.Eval(activation{scope})
	result := outcome{value: unwrap(value)}
	runaway := false
	if err != nil {
		result = outcome{unknown, diag.List{e.explain(err, scope)}}
		_, runaway = errors.AsType[interpreter.EvalCancelledError](err)
	}
	if runaway {
		result.faults[0].Summary = fmt.Sprintf("%s takes more than the cost limit of %d steps", excerpt(e.source), costLimit)
		result.faults[0].Hint = "in place of a loop over hosts inside another, make a list in let and test it with `in`"
	}
	if !e.perHost || runaway {
		scope.settled[e] = result
	}
	return result
}

func (e *expression) explain(err error, scope *Scope) diag.Diagnostic {
	if inner, ok := errors.AsType[variableFault](err); ok {
		return inner.Diagnostic
	}
	fault := diag.Diagnostic{Pos: e.pos, Summary: fmt.Sprintf("in %s: %v", excerpt(e.source), err)}
	if strings.HasPrefix(err.Error(), "no such overload") {
		fault.Hint = "a value is null or of another type than the operation takes; string() and int() convert"
	}
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	if !missing {
		return fault
	}
	for _, r := range e.references {
		if path, keys, ok := r.lacks(key, scope); ok {
			fault.Summary = fmt.Sprintf("%s has no key %q", path, key)
			if fault.Hint = diag.Suggest(key, keys); fault.Hint == "" {
				fault.Hint = "where a key may be missing, write x.?key.orValue(default)"
			}
			break
		}
	}
	return fault
}

// lacks follows the reference. If that ends at the missing key, it returns the path so far and the keys there.
func (r reference) lacks(missing string, scope *Scope) (path string, keys []string, ok bool) {
	value := scope.lookup(r.root)
	for i, key := range r.keys {
		object, isMap := value.(*orderedMap)
		if isMap && slices.Contains(object.keys, key) {
			value = object.Get(types.String(key))
			continue
		}
		if isMap {
			keys = object.keys
		}
		return strings.Join(append([]string{r.root}, r.keys[:i]...), "."), keys, value != nil && key == missing
	}
	return "", nil, false
}
