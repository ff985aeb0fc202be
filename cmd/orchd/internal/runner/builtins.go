package runner

import (
	"io/fs"
	"slices"
	"strings"
	"sync"

	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/orch"
)

// BuiltinPrefix is how the compiler tells a built-in file from a path.
const BuiltinPrefix = "builtin:"

// Exec is the orchestration behind `orchd exec`. Its runs are recorded, but are no work on the cluster:
// nobody is notified of them, and no command takes one up unless it is named.
const Exec = "exec"

func isExec(name string, lock compile.Lock) bool { return name == Exec && lock == compile.LockNone }

// wordForExec rewrites the faults of a target for someone who typed it, and has never seen exec.yaml.
func wordForExec(faults diag.List) {
	for i := range faults {
		if fault := &faults[i]; strings.HasPrefix(fault.Pos.File, BuiltinPrefix) {
			fault.Pos = diag.Pos{}
			if strings.Contains(fault.Hint, "allow_empty") {
				fault.Summary, fault.Hint = "the target matches no host", "a group is written G@group:workers"
			}
		}
	}
}

// A Builtin is a built-in orchestration that can be run, unlike the files that are only included.
type Builtin struct{ Name, Description string }

// Builtins lists them by name.
func Builtins() (all []Builtin) {
	files, _ := fs.Glob(orch.Files, "*.yaml") // only a bad pattern fails
	for _, file := range files {
		text, _ := orch.Files.ReadFile(file)
		root, _ := document.Parse(file, text) // a test validates every built-in
		if description := root.Get("description"); (root.Get("states") != nil || root.Get("extends") != nil) && description != nil {
			all = append(all, Builtin{strings.TrimSuffix(file, ".yaml"), description.Text})
		}
	}
	return all
}

// builtinHooks is parsed once a process. Callers must not change the list.
var builtinHooks = sync.OnceValues(func() ([]string, error) { return compile.BuiltinHooks(orch.Files) })

// checkHooks refuses a configured hook for which neither a built-in nor the orchestration has a place.
func (w *workspace) checkHooks(orchestration *compile.Orchestration) error {
	if len(w.config.Hooks) == 0 {
		return nil
	}
	builtin, err := builtinHooks()
	if err != nil {
		return err
	}
	return compile.CheckHooks(w.config.Hooks, slices.Concat(builtin, orchestration.Hooks()))
}
