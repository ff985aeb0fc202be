package cli

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"orchd/engine/compile"
	"orchd/states"
)

func TestEveryCommandIsExplained(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		var help strings.Builder
		cmd.SetOut(&help)
		if err := cmd.Help(); err != nil || !strings.Contains(help.String(), "Examples:") {
			t.Errorf("%s has no example (%v)", cmd.CommandPath(), err)
		}
		for line := range strings.Lines(help.String()) {
			if len(line) > helpWidth+1 {
				t.Errorf("%s: too long: %s", cmd.CommandPath(), line)
			}
		}
		terms := []string{"`" + cmd.CommandPath()}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { terms = append(terms, "--"+flag.Name) })
		for _, term := range terms {
			if !strings.Contains(string(manual), term) {
				t.Errorf("docs/commands.md lacks %s", term)
			}
		}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && cmd.Name() != "completion" {
				check(sub)
			}
		}
	}
	check((&app{}).rootCommand())
}

func TestAnExportedCopyNeedsNoBuiltinFile(t *testing.T) {
	for _, name := range builtinNames() {
		files, err := standaloneCopy(name)
		dir := t.TempDir()
		if err == nil {
			err = (&app{stdout: &strings.Builder{}}).writeCopies(dir, files)
		}
		if err == nil {
			_, err = compile.Load(dir+"/"+name+".yaml", fstest.MapFS{}, nil, states.Catalog(nil))
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
