package cli

import (
	"io/fs"
	"strings"

	"orchd/engine/document"
	"orchd/orch"
)

// builtinPrefix is how the compiler tells a built-in file from a path.
const builtinPrefix = "builtin:"

// A builtin is a built-in orchestration that can be run, unlike the files that are only included.
type builtin struct{ name, description string }

func builtins() (all []builtin) {
	files, _ := fs.Glob(orch.Files, "*.yaml") // only a bad pattern fails
	for _, file := range files {
		text, _ := orch.Files.ReadFile(file)
		root, _ := document.Parse(file, text) // a test validates every built-in
		if description := root.Get("description"); root.Get("states") != nil && description != nil {
			all = append(all, builtin{strings.TrimSuffix(file, ".yaml"), description.Text})
		}
	}
	return all
}
