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

	"orchd/cmd/orchd/internal/runner"
	"orchd/engine/compile"
	"orchd/engine/diag"
	"orchd/orch"
	"orchd/states"
)

func (a *app) exportCommand() *cobra.Command {
	var dir string
	var extend bool
	cmd := &cobra.Command{
		Use:   "export NAME",
		Short: "Start a file of your own from a built-in orchestration",
		Long: "With --extend, print a short file that extends a built-in orchestration, and so gets the safety checks of every later release.\n" +
			"Without it, print a full copy, which runs as it is and includes the built-in files that the original does.\n" +
			"With --dir all those files are copied as they are, so that all of it can be edited and a newer orchd changes none of it.",
		Example: "  orchd export roll --extend > my-roll.yaml\n  orchd export update > my-update.yaml\n" +
			"  orchd export update --dir site && orchd plan site/update.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one built-in orchestration: " + strings.Join(builtinNames(), ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return a.export(args[0], dir, extend) },
	}
	cmd.Flags().BoolVar(&extend, "extend", false, "print a short file that extends it")
	cmd.Flags().StringVar(&dir, "dir", "", "write it and the files that it includes into this `folder`, overwriting nothing")
	_ = cmd.MarkFlagDirname("dir") // the flag is there
	cmd.MarkFlagsMutuallyExclusive("dir", "extend")
	return cmd
}

func builtinNames() (names []string) {
	for _, b := range runner.Builtins() {
		names = append(names, b.Name)
	}
	return names
}

func (a *app) export(name, dir string, extend bool) error {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "orch/"), ".yaml")
	text, err := orch.Files.ReadFile(name + ".yaml")
	if err != nil {
		var faults diag.List
		faults.AddHint(diag.Pos{}, "there are "+strings.Join(builtinNames(), ", "), "no built-in orchestration is called %q", name)
		return faults.Err()
	}
	if dir != "" {
		files, err := standaloneCopy(name)
		if err != nil {
			return asFailure(err)
		}
		return a.writeCopies(dir, files)
	}
	orchestration, err := loadBuiltin(name)
	switch {
	case err != nil:
		return asFailure(err)
	case extend:
		text = extension(orchestration)
	case extendsLine.Match(text):
		text = orchestration.Flat().YAML()
	}
	_, err = a.stdout.Write(text)
	return asFailure(err)
}

var (
	extendsLine  = regexp.MustCompile(`(?m)^extends:`)
	namesBuiltin = regexp.MustCompile(`\b(include|extends): +([\w/-]+)(\.yaml)?`)
)

// Only roll itself offers this: in the others it would replace their own test of who is due.
const dueExtension = `
# let:
#   due: ${{ host.group == 'workers' }} # which nodes are rolled
`

const rollExtension = `
blocks:
  prepare: # while the node is in service
    - block: prepare # the inherited steps; put yours before or after
  change: # while it is drained
    - block: change
    # - service.restarted: containerd
  record: # once it works again
    - block: record
`

const statesExtension = `
# states:
#   my-check:
#     precheck: true
#     http.wait: {url: "http://localhost:8080/healthz", timeout: 10s}
`

// extension returns a file that does what the built-in does, and shows where to add to it.
func extension(base *compile.Orchestration) []byte {
	text := fmt.Sprintf("description: Our own %s\nextends: %[1]s\n", base.Name())
	if due := base.Flat().Get("let").Get("due"); due != nil && due.Text == "true" {
		text += dueExtension
	}
	if base.Flat().Get("blocks").Get("change") != nil {
		return []byte(text + rollExtension)
	}
	return []byte(text + statesExtension)
}

// standaloneCopy returns a built-in and all that it reads, by file name.
func standaloneCopy(name string) (map[string][]byte, error) {
	orchestration, err := loadBuiltin(name)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for file, text := range orchestration.Sources().Files {
		// Without its extension, a name would mean the built-in file and not the copy.
		files[strings.TrimPrefix(file, builtinPrefix)] = namesBuiltin.ReplaceAll(text, []byte("$1: $2.yaml"))
	}
	return files, nil
}

func loadBuiltin(name string) (*compile.Orchestration, error) {
	return compile.Load(builtinPrefix+name+".yaml", orch.Files, nil, states.Catalog(nil))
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
			return asFailure(err)
		}
		a.say("Wrote %s", path)
	}
	return nil
}
