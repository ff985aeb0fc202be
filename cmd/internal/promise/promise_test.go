package promise

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func exportsOfSource(t *testing.T, source string) exports {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return exportsOf(pkg)
}

func wantBreak(t *testing.T, what string, breaks []string, want string) {
	t.Helper()
	if got := strings.Join(breaks, "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestWhichChangesToGoNamesBreak(t *testing.T) {
	for _, c := range []struct{ was, is, want string }{
		{"func F(a int, f func(b int)) {}", "func F(x int, g func(y int)) {}; func G() {}", ""},
		{"type T struct{ A, b int }", "type T struct{ B, A int }; func (T) M() {}", ""},
		{"type T int; func (*T) M() {}", "type T int; func (T) M() {}", ""},
		{"type T struct{}; func F(T) {}", "type U struct{}; type T = U; func F(U) {}", ""},
		{"type I interface{ M() }", "type I interface{ M() }; type J interface{ I; N() }", ""},
		{"func F() {}", "func G() {}", "p.F is gone"},
		{"func F(int) {}", "func F(int, ...string) {}", `p.F was "func(int)", and is now "func(int, ...string)"`},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", "p.F was"},
		{"const C = 1", "const C = 2", "p.C was"},
		{"var V int", "var V string", "p.V was"},
		{"type T int", "type T string", "p.T was"},
		{"type T struct{ A int }", "type T struct{ A int64 }", "p.T.A was"},
		{"type u struct{ A int }; type T struct{ *u }", "type T struct{}", "p.T.A is gone"},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", "p.T.M is gone"},
		{"type I interface{ M() }", "type I interface{}", "p.I.M is gone"},
		{"type I interface{ M() }", "type I interface{ M(); N() }", "p.I now demands N"},
		{"type I interface{ M() }", "type I interface{ M(); n() }", "p.I now demands n"},
	} {
		released := parse(exportsOfSource(t, c.was).String())
		wantBreak(t, c.was+" to "+c.is, exportsOfSource(t, c.is).broken(released), c.want)
	}
}

func TestWhichChangesToCommandsBreak(t *testing.T) {
	listing := func(define func(*cobra.Command)) Listing {
		root, sub := &cobra.Command{Use: "tool"}, &cobra.Command{Use: "run FILE"}
		root.AddCommand(sub)
		define(sub)
		return Commands(root)
	}
	released := parse(listing(func(c *cobra.Command) { c.Flags().IntP("size", "s", 1, "") }).String())
	for want, define := range map[string]func(*cobra.Command){
		"":                    func(c *cobra.Command) { c.Parent().PersistentFlags().IntP("size", "s", 1, "moved up") },
		"tool run is gone":    func(c *cobra.Command) { c.Use = "start" },
		"tool run -s is gone": func(c *cobra.Command) { c.Flags().Int("size", 1, "") },
		"tool run --size was": func(c *cobra.Command) { c.Flags().IntP("size", "s", 2, "") },
		"tool run now demands --size": func(c *cobra.Command) {
			c.Flags().IntP("size", "s", 1, "")
			_ = c.MarkFlagRequired("size") // it exists
		},
	} {
		wantBreak(t, "the flag --size", Broken(released, listing(define)), want)
	}
}
