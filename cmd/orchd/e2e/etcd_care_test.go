//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

func TestBackupHoldsWhatARestoreNeeds(t *testing.T) {
	l := lab.Open(t)
	dir := t.TempDir()
	l.AddToConfig("backup: {dir: " + dir + ", keep: 1}")
	l.Watch()
	wantProblems(t, l, "backup")

	l.Orchd(0, "run", "backup")
	wantKills(t, l.OrchdUnderQuickKills(6, "run", "backup"))
	wantProblems(t, l)
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(files) != 1 {
		t.Fatalf("the folder holds %q, want one backup", files)
	}
	unpack := exec.CommandContext(t.Context(), "sh", "-ec", `tar xzf "$0"
		ETCDCTL_API=3 etcdctl snapshot restore etcd.db --data-dir restored >/dev/null 2>&1
		cd hosts/cp3/etc/kubernetes; ls manifests/etcd.yaml pki/etcd/ca.key pki/front-proxy-ca.key pki/sa.key >/dev/null; cat pki/ca.key`, files[0])
	unpack.Dir = t.TempDir()
	if out, err := unpack.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != l.On("cp3", "cat", "/etc/kubernetes/pki/ca.key") {
		t.Errorf("tar and etcdctl cannot use the backup, or its key is not the cluster's: %v", err)
	}
}

// fillScript writes one key again and again, until etcd refuses.
const fillScript = `for i in $(seq 200); do head -c 1000000 /dev/zero | tr '\0' x | etcdctl --endpoints https://10.77.0.11:2379 put /filler >/dev/null 2>&1 || exit 0; done; exit 1`

func TestDefragLiftsANoSpaceAlarm(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	pillarFile(t, l)("kubeadm: {etcd: {local: {extraArgs: {quota-backend-bytes: 41943040}}}}")
	watcher := l.Watch()
	l.Orchd(0, "run", "reconfigure")
	if !strings.Contains(flagsOf(l, "cp2", "etcd"), "--initial-cluster=cp1=") {
		t.Error("the member has lost its --initial-cluster")
	}
	l.Kubelab("run", "sh", "-c", fillScript)
	wantSaid(t, l.Orchd(3, "status", "--check"), "alarm NOSPACE", "of 40 MiB", "orchd run defrag")

	l.LoseAdminNode()
	wantKills(t, l.OrchdUnderQuickKills(7, "run", "defrag"))
	l.Await("a write", func() error {
		if out := l.Kubelab("run", "sh", "-c", "kubectl create configmap after-defrag 2>&1 || :"); !strings.Contains(out, "created") {
			return errors.New(out)
		}
		return nil
	})
	wantProblems(t, l)
	wantNoChange(t, l, "run", "defrag")
	wantReboots(t, watcher)
}
