package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/orch"
	"orchd/states"
)

func (a *app) exportCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "export NAME",
		Short: "Copy a built-in orchestration, for editing",
		Long: "Print a built-in orchestration. The copy runs as it is, and includes the built-in files that the original does.\n" +
			"With --dir those are copied too, so that all of it can be edited and a newer orchd changes none of it.",
		Example: "  orchd export update > my-update.yaml\n  orchd export update --dir site && orchd plan site/update.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one built-in orchestration: " + strings.Join(builtinNames(), ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return a.export(args[0], dir) },
	}
	cmd.Flags().StringVar(&dir, "dir", "", "write it and the files that it includes into this `folder`, overwriting nothing")
	_ = cmd.MarkFlagDirname("dir") // the flag is there
	return cmd
}

func builtinNames() (names []string) {
	for _, b := range builtins() {
		names = append(names, b.name)
	}
	return names
}

func (a *app) export(name, dir string) error {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "orch/"), ".yaml")
	text, err := orch.Files.ReadFile(name + ".yaml")
	if err != nil {
		var faults diag.List
		faults.AddHint(diag.Pos{}, "there are "+strings.Join(builtinNames(), ", "), "no built-in orchestration is called %q", name)
		return faults.Err()
	}
	if dir == "" {
		_, err := a.stdout.Write(text)
		return withCode(exitFailed, err)
	}
	files, err := standaloneCopy(name)
	if err != nil {
		return withCode(exitFailed, err)
	}
	return a.writeCopies(dir, files)
}

var includeLine = regexp.MustCompile(`\binclude: +([\w/-]+)(\.yaml)?`)

// standaloneCopy returns a built-in and all that it reads, by file name.
func standaloneCopy(name string) (map[string][]byte, error) {
	orchestration, err := compile.Load(builtinPrefix+name+".yaml", orch.Files, nil, states.Catalog(nil))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for file, text := range orchestration.Sources().Files {
		// Without its extension, an include would mean the built-in file and not the copy.
		files[strings.TrimPrefix(file, builtinPrefix)] = includeLine.ReplaceAll(text, []byte("include: $1.yaml"))
	}
	return files, nil
}

// writeCopies writes nothing if a file is in the way. An unedited copy is not, since built-ins share their includes.
func (a *app) writeCopies(dir string, files map[string][]byte) error {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(dir, name)
		switch present, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !slices.Equal(present, files[name]):
			return fmt.Errorf("%s exists, and differs from the built-in file; nothing was written", path)
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, files[name], 0o644)); err != nil {
			return withCode(exitFailed, err)
		}
		a.say("Wrote %s", path)
	}
	return nil
}
