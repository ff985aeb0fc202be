package compile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
)

// builtinPrefix sets the names of built-in files apart from paths.
const builtinPrefix = "builtin:"

// Sources is all that an orchestration was made from. A run stores it, so the JSON names are a stored format.
type Sources struct {
	Main string `json:"main"`
	// Files holds the main file, its includes and the files that arguments name.
	Files map[string][]byte         `json:"files"`
	Hooks map[string]*document.Node `json:"hooks,omitempty"`
}

// Snippets returns the function with which diag.List.Render finds the text of a file, built in
// or not. It serves also when Load has failed.
func Snippets(builtin fs.FS) func(file string) []byte {
	files := &fileSet{files: map[string][]byte{}, builtin: builtin}
	return func(file string) []byte {
		text, _ := files.read(file, document.ReadFile) // Without the text there is just no snippet.
		return text
	}
}

// A fileSet reads each file once, and remembers it.
type fileSet struct {
	files   map[string][]byte
	builtin fs.FS
	// sealed says that files is all there is.
	sealed bool
}

func (l *fileSet) read(name string, fromDisk func(string) ([]byte, error)) ([]byte, error) {
	if data, ok := l.files[name]; ok {
		return data, nil
	}
	var data []byte
	var err error
	switch inner, isBuiltin := strings.CutPrefix(name, builtinPrefix); {
	case l.sealed, isBuiltin && (l.builtin == nil || !fs.ValidPath(inner)):
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case isBuiltin:
		data, err = fs.ReadFile(l.builtin, inner)
	default:
		data, err = fromDisk(name)
	}
	if err == nil {
		l.files[name] = data
	}
	return data, err
}

// findOrchestration reads the file that name stands for at pos, and returns its full name.
func (l *fileSet) findOrchestration(name string, pos diag.Pos) (string, diag.List) {
	local := beside(pos.File, name)
	inner := strings.TrimPrefix(path.Clean(name), "orch/")
	for _, candidate := range []string{local, builtinPrefix + inner, builtinPrefix + inner + ".yaml"} {
		_, err := l.read(candidate, document.ReadFile)
		if err == nil {
			return candidate, nil
		}
		// A folder called update must not hide the built-in of that name.
		if !errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(candidate, builtinPrefix) && !isFolder(candidate) {
			return "", diag.List{{Pos: pos, Summary: err.Error()}}
		}
	}
	var faults diag.List
	faults.AddHint(pos, l.suggest(name, local, pos.File != ""), "there is no file %s, and no built-in orchestration of that name", local)
	return "", faults
}

func (l *fileSet) suggest(name, local string, included bool) string {
	if l.sealed {
		return ""
	}
	neighbours, _ := fs.Glob(os.DirFS(filepath.Dir(local)), "*.y*ml") // Only a bad pattern fails.
	for _, extension := range []string{".yaml", ".yml"} {
		if slices.Contains(neighbours, filepath.Base(name)+extension) {
			return fmt.Sprintf("did you mean %q?", name+extension)
		}
	}
	if hint := diag.Suggest(filepath.Base(name), neighbours); hint != "" || l.builtin == nil {
		return hint
	}
	builtins, _ := fs.Glob(l.builtin, "*.yaml")
	if !included {
		builtins = slices.DeleteFunc(builtins, l.hasNoStates)
	}
	for i, file := range builtins {
		builtins[i] = strings.TrimSuffix(file, ".yaml")
	}
	return suggestOrList(strings.TrimSuffix(filepath.Base(name), ".yaml"), builtins, "built-in ones")
}

func (l *fileSet) hasNoStates(builtin string) bool {
	text, _ := fs.ReadFile(l.builtin, builtin) // A file that cannot be read or parsed has none.
	root, _ := document.Parse(builtin, text)
	return root.Get("states") == nil && root.Get(keyExtends) == nil
}

// beside resolves a path that is relative to the file that holds it.
func beside(holder, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	if inner, ok := strings.CutPrefix(holder, builtinPrefix); ok {
		return builtinPrefix + path.Join(path.Dir(inner), name)
	}
	return filepath.Join(filepath.Dir(holder), name)
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// suggestOrList names the nearest known word, or else all of them.
func suggestOrList(word string, known []string, what string) string {
	if hint := diag.Suggest(word, known); hint != "" || len(known) == 0 {
		return hint
	}
	return "the " + what + " are " + strings.Join(known, ", ")
}
