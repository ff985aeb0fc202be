//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

const recreate = "orch/recreate.yaml"

// reimageHook gives the new machine new host keys too. It then waits for the file $OPEN.
const reimageHook = `hooks:
  recreate:
    - cmd.local:
        env: {KUBELAB: %q, OPEN: %q}
        script: |
          set -e
          "$KUBELAB" reimage "$ORCHD_HOST"
          "$KUBELAB" on "$ORCHD_HOST" sh -ec 'rm /etc/ssh/ssh_host_*; ssh-keygen -A; systemctl restart ssh'
          "$KUBELAB" on "$ORCHD_HOST" cat /etc/ssh/ssh_host_ed25519_key.pub >"$ORCHD_HOST_KEY_FILE"
          touch "$OPEN.reimaged"
          for second in $(seq 180); do [ ! -e "$OPEN" ] || break; sleep 1; done
pillar: {values: {groups: {edge: {target: "G@labels:pool:edge", spec: {files: {%s: {content: edge}}}}}}}
`

// recreateConfig has its own known_hosts, since the keys change.
func recreateConfig(t *testing.T, l *lab.Lab, open string) string {
	kubelab, err := filepath.Abs("../../../testdata/kubelab/kubelab")
	keys, readErr := os.ReadFile(l.Path("admin/known_hosts"))
	knownHosts := filepath.Join(t.TempDir(), "known_hosts")
	if err := errors.Join(err, readErr, os.WriteFile(knownHosts, keys, 0o600)); err != nil {
		t.Fatal(err)
	}
	return configWith(t, l, fmt.Sprintf("known_hosts: %q", knownHosts), fmt.Sprintf(reimageHook, kubelab, open, specFile))
}

func TestRecreateAWorkerAndAControlPlane(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	open := filepath.Join(t.TempDir(), "open")
	config := recreateConfig(t, l, open)
	l.Kubectl("label", "node", "worker2", "pool=edge")
	l.Kubectl("taint", "node", "worker2", "pool=edge:PreferNoSchedule")
	l.Kubectl("cordon", "worker2")
	leader := l.EtcdLeader()
	for _, host := range []string{"worker2", leader} {
		l.On(host, "touch", "/etc/old-disk")
	}
	before, watcher := marksOnNodes(t, l), l.Watch()

	// Killed while the worker has no Node, and resumed.
	run := l.Start("run", recreate, config)
	l.Await("the hook", func() error {
		select {
		case <-run.Ended():
			t.Fatalf("orchd ended with %d", run.Wait().Exit)
		default:
		}
		_, err := os.Stat(open + ".reimaged")
		return err
	})
	run.Signal(os.Kill)
	run.Wait()
	wantStale(t, l, config, "half recreated", "worker2")
	if err := os.WriteFile(open, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	l.Orchd(0, "resume", config)
	if got := l.On("worker2", "cat", specFile); got != "edge" {
		t.Errorf("the spec's file holds %q", got)
	}

	l.Kubectl("annotate", "node", leader, "orchd.io/needs-update=test")
	l.Orchd(0, "run", recreate, config)
	if members := l.EtcdMembers(); !slices.Equal(slices.Sorted(slices.Values(members)), lab.ControlPlanes) {
		t.Errorf("etcd has the members %v", members)
	}
	for _, host := range []string{"worker2", leader} {
		l.On(host, "test", "!", "-e", "/etc/old-disk")
	}
	wantReboots(t, watcher)
	wantMarks(t, l, before, butForHistory)
	wantStale(t, l, config, "")
	if result := l.Orchd(0, "run", recreate, config); !strings.Contains(result.Stdout, "Nothing to do.") {
		t.Error("a second run found work")
	}
}
