//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"orchd/cmd/internal/lab"
)

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFourLinesRestartTheRuntimeEverywhere(t *testing.T) {
	l := openLong(t)
	file := writeFile(t, "restart.yaml", "extends: roll\nblocks:\n  change:\n    - service.restarted: containerd\n")
	runtimeOf := func(node string) string { return l.On(node, "systemctl", "show", "-P", "InvocationID", "containerd") }
	runtimes := map[string]string{}
	for _, node := range lab.Nodes {
		runtimes[node] = runtimeOf(node)
	}
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.Cut("cp3")
	l.Orchd(3, "run", file)
	l.Heal("cp3")
	l.AwaitHealthy()

	result := l.Orchd(0, "run", file, "-o", "json")
	for node, old := range runtimes {
		if runtimeOf(node) == old {
			t.Errorf("containerd on %s was not restarted", node)
		}
	}
	for _, step := range []string{"kube.drain", "kube.validate"} {
		if ended := strings.Count(result.Stdout, `"name":"`+step+`","attempt":1,"result"`); ended != len(lab.Nodes) {
			t.Errorf("%s ended on %d nodes", step, ended)
		}
	}
	if len(snapshotModes(t, l)) != 1 {
		t.Error("no snapshot was saved")
	}
	wantReboots(t, watcher)
	// A plain roll leaves only its note of what worked before.
	const baseline = "orchd.io/before"
	wantMarks(t, l, before, cmpopts.IgnoreMapEntries(func(name, _ string) bool { return name == baseline }))
	for node, marks := range marksOnNodes(t, l) {
		if !strings.Contains(marks.Annotations[baseline], `"settled":true`) {
			t.Errorf("%s has the baseline %q", node, marks.Annotations[baseline])
		}
	}
}
