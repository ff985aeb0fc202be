package expr

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// anyHost is the root of a reference through a macro's variable that ranges over hosts.
const anyHost = "a host"

// A reference is one use of a name, with the constant keys that follow it, as in pillar.ingress.unit.
type reference struct {
	root string
	keys []string
	// tested says that the expression is ready for a missing key: it uses has() or `.?`.
	tested bool
}

func findReferences(root ast.Expr) []reference {
	var found []reference
	roots := map[string]string{}
	for name := range globalTypes {
		roots[name] = name
	}
	collect(ast.NavigateExpr(ast.NewAST(root, nil), root), roots, &found)
	return found
}

// collect walks a tree. roots maps each identifier in sight to the root that it stands for.
func collect(node ast.NavigableExpr, roots map[string]string, found *[]reference) {
	if node.Kind() == ast.IdentKind && roots[node.AsIdent()] != "" {
		*found = append(*found, followKeys(node, roots[node.AsIdent()]))
	}
	for i, child := range node.Children() {
		collect(child, roots, found)
		if i == 0 && node.Kind() == ast.ComprehensionKind {
			// The first child is the range; the others see the macro's variable.
			root := ""
			if child.Kind() == ast.IdentKind && roots[child.AsIdent()] == nameHosts {
				root = anyHost
			}
			roots = maps.Clone(roots)
			roots[node.AsComprehension().IterVar()] = root
		}
	}
}

func followKeys(node ast.NavigableExpr, root string) reference {
	found := reference{root: root}
	for {
		parent, ok := node.Parent()
		if !ok {
			return found
		}
		key, tested, ok := selectedKey(parent)
		if !ok {
			return found
		}
		found.keys = append(found.keys, key)
		found.tested = found.tested || tested
		node = parent
	}
}

var selectors = []string{operators.Index, operators.OptIndex, operators.OptSelect}

// selectedKey returns the key of x.key, x.?key, x["key"] or x[?"key"].
func selectedKey(node ast.Expr) (key string, tested, ok bool) {
	if node.Kind() == ast.SelectKind {
		return node.AsSelect().FieldName(), node.AsSelect().IsTestOnly(), true
	}
	if node.Kind() != ast.CallKind || !slices.Contains(selectors, node.AsCall().FunctionName()) {
		return "", false, false
	}
	literal, ok := node.AsCall().Args()[1].AsLiteral().(types.String)
	return string(literal), node.AsCall().FunctionName() != operators.Index, ok
}
