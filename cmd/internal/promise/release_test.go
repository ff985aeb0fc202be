package promise

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"orchd/engine/compile"
	"orchd/orch"
	"orchd/states"
)

func TestReleasedGoNamesAreKept(t *testing.T) {
	now := exportsOf(publicPackages(t)...)
	report(t, now.broken(load(t, "go.txt", now.Listing)))
}

// publicPackages reads the compiler's export data of every package that another module can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	var paths []string
	for _, line := range goList(t, "-find", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Dir}}{{end}}`, "../../../...") {
		if path, dir, _ := strings.Cut(line, " "); !slices.Contains(strings.Split(path, "/"), "internal") {
			paths = append(paths, path)
			// go test repeats a cached result until something changes that the test itself has opened.
			if _, err := os.ReadDir(dir); err != nil {
				t.Fatal(err)
			}
		}
	}
	args := []string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}
	// With this test's own flags, the build cache has the packages already.
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	files := map[string]string{}
	for _, line := range goList(t, append(args, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func goList(t *testing.T, args ...string) []string {
	var stderr strings.Builder
	list := exec.Command("go", append([]string{"list"}, args...)...)
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", list, err, &stderr)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestReleasedBuiltinsAreKept(t *testing.T) {
	files, err := fs.Glob(orch.Files, "*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	now := Listing{}
	for _, file := range files {
		builtin, err := compile.Load(file, orch.Files, nil, states.Catalog(nil))
		if err != nil {
			t.Fatal(err)
		}
		name := builtin.Name()
		now[name] = "built-in"
		for _, hook := range builtin.Hooks() {
			now[name+" hook "+hook] = ""
		}
		for _, param := range builtin.Params() {
			shape := fmt.Sprintf("%s, default %q", param.Type, param.Default)
			if param.Enum != nil {
				shape += ", one of some choices"
			}
			now[name+" param "+param.Name] = shape
			for _, choice := range param.Enum {
				now[name+" param "+param.Name+"="+choice] = ""
			}
			if param.Required {
				now.Demand(name, param.Name)
			}
		}
	}
	Keep(t, "builtins.txt", now)
}
