//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"orchd/cmd/internal/lab"
)

// leastPrivilege applies the example's roles, and returns a kubeconfig that acts as their user.
func leastPrivilege(t *testing.T, l *lab.Lab) string {
	t.Helper()
	roles, err := filepath.Abs("../../../examples/rbac/update.yaml")
	if err != nil {
		t.Fatal(err)
	}
	l.Kubectl("apply", "-f", roles)
	l.Undo(func() { l.Kubectl("delete", "-f", roles) })
	path := filepath.Join(t.TempDir(), "kubeconfig")
	config, err := clientcmd.Load([]byte(l.On("cp1", "kubeadm", "kubeconfig", "user", "--client-name", "orchd")))
	if err == nil {
		err = clientcmd.WriteToFile(*config, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUpdateUnderLeastPrivilege(t *testing.T) {
	l := openLong(t)
	kubeconfig := leastPrivilege(t, l)
	l.RequireReboot("worker1")
	before, watcher := marksOnNodes(t, l), l.Watch()

	result := l.Orchd(0, "run", update, "--kubeconfig", kubeconfig)
	if strings.Contains(result.Stdout+result.Stderr, "forbidden") {
		t.Error("a call was forbidden")
	}
	wantReboots(t, watcher, "worker1")
	wantMarks(t, l, before, butForHistory)
}

// installScript makes a host of the lab an admin node. The folder's files arrive as an archive.
const installScript = `set -e
mkdir -p /etc/orchd; cd /etc/orchd; tar x
mv orchd /usr/bin/orchd; mv orchd-* /etc/systemd/system
echo '{kubernetes: {kubeconfig: kubeconfig}, ssh: {user: ops, identity_file: id_ed25519, known_hosts: known_hosts}}' >orchd.yaml
systemctl daemon-reload; systemctl enable orchd-resume.service`

const uninstallScript = `systemctl disable --now orchd-resume.service
rm -rf /etc/orchd /usr/bin/orchd /etc/systemd/system/orchd-* /root/.local/state/orchd; systemctl daemon-reload`

func TestTheUnitsUpdateTheirOwnHost(t *testing.T) {
	const own = "worker3"
	l := openLong(t)
	l.Orchd(0, "version") // This builds it.
	l.Undo(func() { l.On(own, "sh", "-c", uninstallScript) })
	copying := exec.CommandContext(t.Context(), "sh", "-c", `tar c orchd-* -C "$1" orchd kubeconfig id_ed25519 known_hosts |
		../../../testdata/kubelab/kubelab run ssh -F "$1/ssh_config" "$2" 'cat >/tmp/orchd.tar'`, "sh", l.Path("admin"), own)
	copying.Dir = "../packaging"
	if out, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l.On(own, "sh", "-c", "exec </tmp/orchd.tar; rm /tmp/orchd.tar\n"+installScript)
	l.RequireReboot(own)
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.On(own, "systemctl", "start", "orchd-update.service")
	l.Await("the host to reboot", func() error {
		if len(watcher.Reboots()) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	l.AwaitHealthy()
	l.Await("the resumed run to end well", func() error {
		if runs := l.On(own, "sh", "-c", "HOME=/root orchd runs"); !strings.Contains(runs, " ok") {
			return errors.New(runs)
		}
		return nil
	})
	t.Log(l.On(own, "journalctl", "--no-pager", "-u", "orchd-*"))
	wantReboots(t, watcher, own)
	wantMarks(t, l, before, butForHistory)
}
