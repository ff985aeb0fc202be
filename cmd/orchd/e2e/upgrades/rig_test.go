//go:build e2e

// Package upgrades holds the tests that need the lab in another shape. They come last, since each change of shape takes minutes.
package upgrades

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/cmd/internal/lab"
)

const target = "1.34.3"

// openOld returns a cluster that is three minor versions behind, with the etcd that kubeadm chose.
func openOld(t *testing.T) *lab.Lab {
	t.Helper()
	if testing.Short() {
		t.Skip("not in the short part")
	}
	l := lab.OpenAs(t, lab.Shape{From: "1.31.4", Size: "3 3 1"})
	l.Spoil()
	l.RunLimit = time.Hour
	return l
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func decode[T any](t *testing.T, result lab.Result) (answer T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

// wantLines takes the words that one line must have, in pieces with " ... " between them.
func wantLines(t *testing.T, what, text string, wanted ...string) {
	t.Helper()
	for _, words := range wanted {
		if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			return !slices.ContainsFunc(strings.Split(words, " ... "), func(piece string) bool { return !strings.Contains(line, piece) })
		}) {
			t.Errorf("no line of %s says %q", what, words)
		}
	}
}

func wantAllAtTarget(t *testing.T, l *lab.Lab, controlPlanes, nodes int) {
	t.Helper()
	if got := l.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}"); strings.Count(got, target) != nodes {
		t.Errorf("the kubelets are at %s", got)
	}
	if got := staticImages(l); strings.Count(got, target) != 3*controlPlanes {
		t.Errorf("the control planes run %s", got)
	}
}

func staticImages(l *lab.Lab) string {
	return l.Kubectl("get", "pods", "-n", "kube-system", "-l", "tier=control-plane", "-o", "jsonpath={.items[*].spec.containers[*].image}")
}
