package compile

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// CheckHooks reports the configured hooks whose names are near misses of a known one, since
// they would silently never run. A name that is far from all may belong to another file.
func CheckHooks(hooks map[string]*document.Node, known []string) error {
	var faults diag.List
	for _, name := range slices.Sorted(maps.Keys(hooks)) {
		if hint := diag.Suggest(name, known); hint != "" && !slices.Contains(known, name) {
			var pos diag.Pos
			if steps := hooks[name]; steps != nil {
				pos = steps.Pos
			}
			faults.AddHint(pos, hint, "unknown hook %q", name)
		}
	}
	return faults.Err()
}

// BuiltinHooks lists, sorted, the hooks that the built-in files have a place for.
func BuiltinHooks(builtin fs.FS) ([]string, error) {
	names := map[string]bool{}
	err := fs.WalkDir(builtin, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		text, err := fs.ReadFile(builtin, name)
		if err != nil {
			return err
		}
		root, faults := document.Parse(builtinPrefix+name, text)
		if faults != nil {
			return faults.Err()
		}
		collectHooks(root, names)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the built-in orchestrations: %w", err)
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func collectHooks(node *document.Node, names map[string]bool) {
	if hook := node.Get(keyHook); hook.IsScalar() {
		names[hook.Text] = true
	}
	for _, item := range node.Items {
		collectHooks(item, names)
	}
	for _, entry := range node.Entries {
		collectHooks(entry.Value, names)
	}
}

// configuredHooks lists, sorted, the hooks that have steps.
func (o *Orchestration) configuredHooks() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.hooks)), func(name string) bool {
		return len(listed(o.hooks[name])) == 0
	})
}
