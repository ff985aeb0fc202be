package compile

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"orchd/engine/diag"
	"orchd/engine/state"
)

var update = flag.Bool("update", false, "rewrite the want sections in testdata")

// TestGolden compiles each archive in testdata. Its sections are files, except for pillar, hooks,
// and those that start with "want": the plan or the errors, for the arguments after that word.
func TestGolden(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(must(os.Getwd()), "testdata", "*.txtar"))) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive := must(txtar.ParseFile(path))
			files := map[string]string{}
			for i, file := range archive.Files {
				args, isWant := strings.CutPrefix(file.Name, "want")
				if !isWant {
					files[file.Name] = string(file.Data)
					continue
				}
				s := scene{main: files["main.yaml"], pillar: files["pillar"], hooks: files["hooks"], files: files}
				got := outcome(t, s.with(strings.Fields(args))) + "\n"
				if diff := cmp.Diff(string(file.Data), got); diff != "" && !*update {
					t.Errorf("%s (-want +got):\n%s", file.Name, diff)
				}
				archive.Files[i].Data = []byte(got)
			}
			if *update {
				write(t, path, string(txtar.Format(archive)))
			}
		})
	}
}

var conditions = map[string]func(*state.Host){
	"--down":     func(h *state.Host) { h.Up, h.Down, h.Facts = false, "no answer", nil },
	"--notready": func(h *state.Host) { h.Down = "not Ready" },
	"--nologin":  func(h *state.Host) { h.LoginError = "sudo wants a password" },
	"--self":     func(h *state.Host) { h.Self = true },
}

func (s scene) with(args []string) scene {
	s.Hosts = usualHosts()
	for _, arg := range args {
		switch name, value, _ := strings.Cut(arg, "="); {
		case name == "--offline":
			s.Offline = true
		case name == "--nohosts":
			s.Hosts = []*state.Host{}
		case name == "--limit":
			s.Limit = value
		case name == "--group":
			s.OnlyGroups = append(s.OnlyGroups, value)
		case conditions[name] != nil:
			for _, host := range s.Hosts {
				if host.Name == value {
					conditions[name](host)
				}
			}
		default:
			s.args = append(s.args, arg)
		}
	}
	return s
}

func outcome(t *testing.T, s scene) string {
	compiled, err := s.compile(t)
	if err == nil {
		return describe(compiled)
	}
	if _, ok := errors.AsType[diag.List](err); !ok {
		t.Errorf("the error is a %T, not a diag.List", err)
	}
	return err.Error()
}
