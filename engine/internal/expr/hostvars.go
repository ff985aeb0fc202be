package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"orchd/engine/diag"
)

// A Variable is one entry of a file's let.
type Variable struct {
	Name  string
	Value *Template
}

// hostVars are the variables that depend on the host. Each is evaluated when an expression first
// names it, and its fault counts only where it is used: a host that is down has no facts.
type hostVars struct {
	scope   *Scope
	pending []Variable
	values  map[string]ref.Val
}

// A variableFault carries the fault of a variable to the expression that uses it.
type variableFault struct{ diag.Diagnostic }

func (f variableFault) Error() string { return f.Summary }

// WithHostVars returns the scope with the variables that all hosts share, and those of its own host.
func (s Scope) WithHostVars(common Record, own []Variable) *Scope {
	values := make(map[string]ref.Val, len(common)+len(own))
	for name, value := range common {
		values[name] = value.cel()
	}
	for _, variable := range own {
		values[variable.Name] = notYet
	}
	s.vars = newMap(slices.Sorted(maps.Keys(values)), values)
	s.hostVars = &hostVars{scope: &s, pending: slices.Clone(own), values: values}
	return &s
}

var notYet = types.NewErr("a variable sees only those above it")

// provide evaluates the variables that the references name.
func (h *hostVars) provide(references []reference) {
	for _, r := range references {
		for r.root == nameVars {
			i := slices.IndexFunc(h.pending, func(v Variable) bool { return len(r.keys) == 0 || v.Name == r.keys[0] })
			if i < 0 {
				break
			}
			variable := h.pending[i]
			h.pending = slices.Delete(h.pending, i, i+1)
			value, faults := variable.Value.Value(h.scope)
			if h.values[variable.Name] = value.cel(); faults != nil {
				h.values[variable.Name] = types.WrapErr(variableFault{faults[0]})
			}
		}
	}
}
