package states

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// declarations maps the name of each kind and policy to the file that declares it.
func declarations() map[string]string {
	files := map[string]string{}
	note := func(name string, constructor reflect.Value) {
		files[name], _ = runtime.FuncForPC(constructor.Pointer()).FileLine(constructor.Pointer())
	}
	for _, kind := range kinds(nil, nil) {
		note(kind.Name, reflect.ValueOf(kind.New))
	}
	for _, policy := range policies(nil) {
		note(policy.Name, reflect.ValueOf(policy.New))
	}
	return files
}

func fileOf(name string) string { return strings.ReplaceAll(name, ".", "_") + ".go" }

func TestAKindsNameLeadsToItsFile(t *testing.T) {
	declared := declarations()
	if all := len(kinds(nil, nil)) + len(policies(nil)); len(declared) != all {
		t.Errorf("%d kinds and policies have only %d names", all, len(declared))
	}
	for name, file := range declared {
		if filepath.Base(file) != fileOf(name) {
			t.Errorf("%s is declared in %s, not in %s", name, file, fileOf(name))
		}
	}
}

func TestNothingFindsOutWhatARunDoesByAKindsName(t *testing.T) {
	// The first keeps names that other programs may use. The second walks all of Uses, and names no kind.
	exempt := []string{"site/kind_names.go", "internal/kit/needs.go"}
	declared, files := declarations(), token.NewFileSet()
	inspect := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || slices.Contains(exempt, path) {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.BasicLit:
				if name, _ := strconv.Unquote(node.Value); declared[name] != "" && filepath.Base(path) != fileOf(name) {
					t.Errorf("%s names %s; give that a trait, and ask for the trait", files.Position(node.Pos()), name)
				}
			case *ast.SelectorExpr:
				if slices.Contains([]string{"Uses", "Plans", "MemberRemovedKind", "NodeRemovedKind", "JoinKind", "RecreateKind"}, node.Sel.Name) {
					t.Errorf("%s goes by a name, with %s; use Run.Does, Has or HostsWith", files.Position(node.Pos()), node.Sel.Name)
				}
			}
		}
		return nil
	}
	for _, root := range []string{".", "../cmd/orchd/internal/discover", "../cmd/orchd/internal/view", "../cmd/orchd/internal/estimate"} {
		must(t, filepath.WalkDir(root, inspect))
	}
}
