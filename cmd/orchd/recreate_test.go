package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/cmd/internal/sandbox"
)

// rebuilding is a hook that wipes and reboots the host, unless the admin node has the file "broken".
// It vouches for the keys in the file "keys".
const rebuilding = `hooks:
  recreate:
    - cmd.local: '! test -e broken && { ! test -e keys || cp keys "$ORCHD_HOST_KEY_FILE"; }'
    - cmd.run: 'kubeadm reset --force; rm -f /etc/site; systemctl reboot'
      optional: true
pillar: {values: {groups: {edge: {target: "G@labels:pool:edge", spec: {files: {/etc/site: {content: edge}}}}}}}
`

const operatorsMarks = `{"metadata": {"labels": {"pool": "edge"}},
	"spec": {"unschedulable": true, "taints": [{"key": "pool", "effect": "PreferNoSchedule"}]}}`

func (a *admin) marksOn(name string) string {
	node := a.Report().Kubernetes.Nodes[name]
	return fmt.Sprint(node.Cordoned, node.Labels, slices.Sorted(slices.Values(node.Taints)), node.Annotations["orchd.io/hold"])
}

func TestRecreateIsFinishedByAnotherAdminNode(t *testing.T) {
	a := newCluster(t, size(1, 3), upToDate("cp1", "worker1", "worker3"), withConfig(rebuilding))
	a.editNode("worker2", operatorsMarks)
	broken := a.write("broken", "")
	a.orchd(3, "run", "recreate", "force=true").says("cp1 is the last etcd member")
	before := a.marksOn("worker2")
	a.orchd(1, "run", "recreate")
	a.wantNodes("cp1", "worker1", "worker3")
	a.orchd(1, "resume").says("recreate: cmd.local")

	a.orchd(0, "status").says("worker2 (edge)", "half recreated")
	a.orchd(3, "run", "update", "force=true").says("worker2 is half recreated")
	a.orchd(3, "run", "recreate", "force=true", "--limit", "worker1").says("worker2 is half recreated")
	if err := os.Remove(broken); err != nil {
		t.Fatal(err)
	}
	a.orchd(0, "run", "recreate", a.elsewhere())
	if diff := cmp.Diff(before, a.marksOn("worker2")); diff != "" {
		t.Error(diff)
	}
	a.onHost("worker2", `test "$(cat /etc/site)" = edge`)
	a.wantStale("")
}

func TestRecreatedControlPlaneSurvivesAKillInEveryStep(t *testing.T) {
	a := newCluster(t, size(3, 1), upToDate("cp1", "cp3", "worker1"), withConfig(rebuilding))
	before := a.marksOn("cp2")
	args := []string{"run", "recreate"}
	for _, step := range []string{
		"recreate.begin", "etcd.member_removed", "service.stopped", "kube.node_removed", "recreate: cmd.local", "recreate.rebuilt", "kubeadm.join", "kube.validate",
	} {
		p := a.start(args...).await("un 2") // "Run 2027…" or "Resuming run 2027…": the journal is there
		if !eventually(func() bool {
			records, _ := os.ReadFile(a.journal()) // a torn read is tried again
			return bytes.Contains(records, []byte(`"name":"`+step+`"`)) || strings.Contains(p.output(), "Failed")
		}) || strings.Contains(p.output(), "Failed") {
			t.Fatalf("%s was never reached:\n%s", step, p.output())
		}
		_ = p.cmd.Process.Kill() // on a starved CPU the run may have ended by now
		_ = p.cmd.Wait()
		args = []string{"resume"}
	}
	a.orchd(0, "resume")
	a.wantMembers("cp1", "cp2", "cp3")
	a.wantReboots("cp2")
	if diff := cmp.Diff(before, a.marksOn("cp2")); diff != "" {
		t.Error(diff)
	}
	a.wantStale("")
}

func TestRecreateOfOneOfTwoControlPlanesMayRestartItsKubelet(t *testing.T) {
	hooks := strings.Replace(rebuilding, "hooks:\n", "hooks:\n  post-join: [service.restarted: kubelet]\n", 1)
	a := newCluster(t, size(2, 1), upToDate("cp1", "worker1"), withConfig(hooks))
	a.orchd(0, "run", "recreate")
	a.wantMembers("cp1", "cp2")
}

func TestRecreateStopsAtAMachineThatItCannotTrust(t *testing.T) {
	a := newCluster(t, workersOnly, faults("new-host-key=worker1"), withConfig(rebuilding))
	a.write("keys", "the console was empty\n")
	a.orchd(1, "run", "recreate").says("line 1 is no public key")
	written, _ := filepath.Glob(filepath.Join(a.stateDir(), "receipts", "host-key-*"))
	if len(written) != 1 || os.Remove(written[0]) != nil {
		t.Fatalf("the hook wrote %q", written)
	}
	a.orchd(1, "resume").says("has changed", "ORCHD_HOST_KEY_FILE")

	// accept-new lets the other hosts in again, but not this one.
	dir := filepath.Dir(a.ConfigPath())
	sshConfig, readErr := os.ReadFile(filepath.Join(dir, "ssh_config"))
	lenient := slices.Concat(sshConfig, []byte("StrictHostKeyChecking accept-new\n"))
	if err := errors.Join(readErr, os.WriteFile(filepath.Join(dir, "ssh_config"), lenient, 0o600), os.Truncate(filepath.Join(dir, "known_hosts"), 0)); err != nil {
		t.Fatal(err)
	}
	a.orchd(0, "status")
	a.orchd(1, "resume").says("is unknown", "ORCHD_HOST_KEY_FILE")
	a.wantReboots("worker1")

	a.orchd(0, "remove", "worker1", "--force", "--yes")
	a.wantStale("reboot needed", "worker2")
}

func TestRecreateIsNotDeceivedByItsHook(t *testing.T) {
	a := newCluster(t, workersOnly, withConfig("hooks: {recreate: [{cmd.run: 'true'}]}"))
	a.orchd(1, "run", "recreate", "startup_timeout=300ms").says("worker1 did not come back as a new machine")
	_ = a.Shell("worker1", "systemctl reboot") // it ends its own shell
	a.awaitEvent(sandbox.EventBoot, "worker1 boot")
	a.orchd(1, "resume").says("worker1 did not come back as a new machine")
	a.wantNodes("cp1", "worker2")
}

func TestRecreateIsRefused(t *testing.T) {
	a := newCluster(t, workersOnly, faults("self=worker1", "local-volume=worker2"), withConfig(rebuilding))
	a.orchd(3, "run", "recreate").says("orchd runs on worker1")
	a.orchd(3, "run", "recreate", "--limit", "not worker1").says("worker2 holds local persistent volumes")
	a.orchd(0, "plan", "recreate", "abandon_data=true", "--limit", "not worker1").says("is abandoned")
	a.onHost("worker2", `mkdir -p /var/lib/kubelet; echo 'KUBELET_KUBEADM_ARGS="--node-ip=192.0.2.1"' >/var/lib/kubelet/kubeadm-flags.env`)
	a.orchd(3, "run", "recreate", "abandon_data=true", "--limit", "not worker1").says("drop_kubelet_flags=node-ip")
	a.orchd(0, "plan", "recreate", "abandon_data=true", "drop_kubelet_flags=node-ip", "--limit", "not worker1")
	a.wantUntouched()
}

func TestRecreateNeedsItsHook(t *testing.T) {
	a := newCluster(t, size(1, 1))
	a.orchd(2, "run", "recreate").says(`hook "recreate" is required`)
}
