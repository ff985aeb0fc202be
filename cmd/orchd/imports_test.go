package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	forbidden := map[string][]string{
		"orchd/engine":    {"orchd/cmd", "orchd/states", "orchd/modules", "k8s.io", "go.etcd.io", "golang.org/x/crypto/ssh"},
		"orchd/states":    {"orchd/cmd", "orchd/engine"},
		"orchd/modules":   {"orchd/cmd", "orchd/engine", "orchd/states"},
		"orchd/cmd/orchd": {"orchd/cmd/internal/sandbox", "orchd/cmd/orchd-sandbox", "mvdan.cc/sh", "go.etcd.io/etcd/server/v3/embed"},
	}
	// The contract of the kinds, and the one HTTP client. What these import is checked all the same.
	exempt := map[string]string{"orchd/states": "orchd/engine/state", "orchd/engine": "orchd/modules/web"}
	within := func(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "../../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for root, banned := range forbidden {
			if !within(paths[0], root) {
				continue
			}
			checked[root] = true
			for _, dependency := range paths[1:] {
				for _, ban := range banned {
					if within(dependency, ban) && dependency != exempt[root] {
						t.Errorf("%s depends on %s", paths[0], dependency)
					}
				}
			}
		}
	}
	if len(checked) != len(forbidden) {
		t.Errorf("only these were checked: %v", checked)
	}
}

// Only the project's own imports count for the terminal, since client-go can prompt for a password.
func TestTheRunnerKnowsNoTerminal(t *testing.T) {
	t.Parallel()
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/runner").Output()
	if err != nil || !strings.Contains(string(listing), "orchd/cmd/orchd/internal/runner ") {
		t.Fatalf("the runner is not listed: %v", err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			terminal := imported == "golang.org/x/term" && strings.HasPrefix(paths[0], "orchd/")
			if terminal || imported == "os/signal" || imported == "github.com/spf13/cobra" {
				t.Errorf("the runner depends on %s, through %s", imported, paths[0])
			}
		}
	}
}

func TestGoInstallInstallsOnlyTheTwoPrograms(t *testing.T) {
	t.Parallel()
	listing, err := exec.Command("go", "list", "-find", "-f", `{{if eq .Name "main"}}{{.ImportPath}}{{end}}`, "../...").Output()
	if want := "orchd/cmd/orchd\norchd/cmd/orchd-sandbox\n"; err != nil || string(listing) != want {
		t.Errorf("got %q, %v; want %q", listing, err, want)
	}
}
