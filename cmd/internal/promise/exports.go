package promise

import (
	"go/types"
	"regexp"
	"strings"
)

// exports is the listing of some Go packages.
type exports struct {
	Listing
	// aliases maps each exported alias of a named type to that type.
	aliases map[string]string
}

func exportsOf(packages ...*types.Package) exports {
	e := exports{Listing{}, map[string]string{}}
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				e.add(pkg.Path()+"."+name, object)
			}
		}
	}
	return e
}

func (e exports) add(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		e.Listing[name] = "const " + spell(object.Type()) + " = " + object.Val().ExactString()
	case *types.Var:
		e.Listing[name] = "var " + spell(object.Type())
	case *types.Func:
		e.Listing[name] = spell(object.Type())
	case *types.TypeName:
		e.addType(name, types.Unalias(object.Type()))
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && object.IsAlias() {
			e.aliases[name] = spell(named)
		}
	}
}

func (e exports) addType(name string, t types.Type) {
	shape := "type"
	if named, ok := t.(*types.Named); ok {
		shape += spellTypeParams(named.TypeParams())
	}
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		e.Listing[name] = shape + " struct"
		e.addFields(name, underlying)
	case *types.Interface:
		e.Listing[name] = shape + " interface"
		for method := range underlying.Methods() {
			e.Demand(name, method.Name())
		}
	default:
		e.Listing[name] = shape + " " + spell(underlying)
	}
	// A value's method is a pointer's too, so it has both lines: it may move to the value, but not from it.
	for prefix, receiver := range map[string]types.Type{"": t, "*": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				e.Listing[name+prefix+"."+method.Obj().Name()] = spell(method.Type())
			}
		}
	}
}

func (e exports) addFields(name string, fields *types.Struct) {
	for field := range fields.Fields() {
		embedded := field.Type()
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem()
		}
		if field.Exported() {
			e.Listing[name+"."+field.Name()] = "field " + spell(field.Type())
		} else if promoted, ok := embedded.Underlying().(*types.Struct); ok && field.Embedded() {
			e.addFields(name, promoted)
		}
	}
}

var qualifiedName = regexp.MustCompile(`[\w./-]+\.\w+`)

// broken compares with aliases resolved on both sides, so that a type may move if it leaves an alias behind.
func (e exports) broken(released Listing) []string {
	resolve := func(listing Listing) Listing {
		resolved := Listing{}
		for name, shape := range listing {
			resolved[name] = qualifiedName.ReplaceAllStringFunc(shape, func(name string) string {
				if target, ok := e.aliases[name]; ok {
					return target
				}
				return name
			})
		}
		return resolved
	}
	return Broken(resolve(released), resolve(e.Listing))
}

// spell writes a type without the names of parameters, which no caller depends on.
func spell(t types.Type) string {
	text := types.TypeString(unnamed(t), nil)
	if signature, ok := t.(*types.Signature); ok {
		return "func" + spellTypeParams(signature.TypeParams()) + strings.TrimPrefix(text, "func")
	}
	return text
}

func spellTypeParams(params *types.TypeParamList) string {
	var words []string
	for param := range params.TypeParams() {
		words = append(words, param.String()+" "+spell(param.Constraint()))
	}
	if words == nil {
		return ""
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func unnamed(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Pointer:
		return types.NewPointer(unnamed(t.Elem()))
	case *types.Slice:
		return types.NewSlice(unnamed(t.Elem()))
	case *types.Map:
		return types.NewMap(t.Key(), unnamed(t.Elem()))
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, unnamedTuple(t.Params()), unnamedTuple(t.Results()), t.Variadic())
	}
	return t
}

func unnamedTuple(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for variable := range tuple.Variables() {
		variables = append(variables, types.NewParam(0, nil, "", unnamed(variable.Type())))
	}
	return types.NewTuple(variables...)
}
