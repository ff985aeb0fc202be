//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orchd/cmd/internal/lab"
)

const specFile = "/etc/orchd-spec"

// configWith returns the flag for a config that has more than the lab's own.
func configWith(t *testing.T, l *lab.Lab, ssh, more string) string {
	path := filepath.Join(t.TempDir(), "orchd.yaml")
	text := fmt.Sprintf("ssh: {config: %q, %s}\nstate_dir: %q\n%s", l.Path("admin/ssh_config"), ssh, l.StateDir, more)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--config=" + path
}

// wantStale fails unless status names exactly these nodes, each for a reason with these words.
func wantStale(t *testing.T, l *lab.Lab, config, words string, want ...string) {
	t.Helper()
	var status struct {
		Nodes []struct {
			Name        string
			NeedsUpdate bool `json:"needs_update"`
			Reasons     []string
		}
	}
	if err := json.Unmarshal([]byte(l.Orchd(0, "status", config, "-o", "json").Stdout), &status); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, node := range status.Nodes {
		if node.NeedsUpdate {
			got = append(got, node.Name)
		}
		if node.NeedsUpdate && !strings.Contains(strings.Join(node.Reasons, "\n"), words) {
			t.Errorf("the reasons of %s lack %q", node.Name, words)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("status names %v, want %v", got, want)
	}
}

func TestStatusDecidesWhatAGroupRolls(t *testing.T) {
	l := openLong(t)
	l.Kubectl("label", "node", "worker1", "pool=ingress")
	l.Kubectl("annotate", "nodes", "--all", "orchd.io/updated-") // an earlier test's
	l.Undo(func() {
		l.Kubectl("label", "node", "worker1", "pool-")
		l.Kubectl("annotate", "nodes", "--all", "orchd.io/spec-revision-", "orchd.io/spec-parts-")
		l.On("worker1", "rm", specFile)
	})
	pillar := func(content, rollout string) string {
		return configWith(t, l, "", fmt.Sprintf(`pillar:
  values:
    spec: {files: {%[1]s: {content: old}}}
    rollout_after: %[3]s
    groups: {ingress: {target: "G@labels:pool:ingress", spec: {files: {%[1]s: {content: %[2]s}}}}}
`, specFile, content, rollout))
	}
	const future = "2999-01-01T00:00:00Z"
	now := func() string { return time.Now().UTC().Format(time.RFC3339Nano) }
	watcher := l.Watch()

	wantStale(t, l, pillar("old", future), "no revision is recorded", lab.Nodes...)
	l.Orchd(0, "adopt", pillar("old", future))
	if text := l.Orchd(0, "status", pillar("old", future)).Stdout; !strings.Contains(text, "due at "+future) || !strings.Contains(text, "No rolling update required.") {
		t.Error("status does not say that nothing is needed until the date")
	}
	wantStale(t, l, pillar("new", future), "spec changed: files ("+specFile+")", "worker1")
	wantStale(t, l, pillar("old", "2001-01-01"), "")
	l.Kubectl("annotate", "node", "worker1", "orchd.io/needs-update=test")
	wantStale(t, l, pillar("old", future), "an operator asked", "worker1")

	come := pillar("new", now())
	wantStale(t, l, come, "has come; created", lab.Nodes...)
	for range 2 {
		l.Orchd(0, "run", update, come, "--group", "ingress")
		wantReboots(t, watcher, "worker1")
	}
	if got := l.On("worker1", "cat", specFile); got != "new" {
		t.Errorf("the spec's file holds %q", got)
	}
	wantStale(t, l, come, "has come", "cp1", "cp2", "cp3", "worker2", "worker3")
	if text := l.Orchd(0, "status", pillar("new", now()), "--group", "ingress").Stdout; !strings.Contains(text, "has come; last updated") {
		t.Error("a later date does not make the updated node stale")
	}
}
