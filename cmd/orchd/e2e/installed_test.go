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

// leastPrivilege applies a file of roles, and returns a kubeconfig that acts as their user.
func leastPrivilege(t *testing.T, l *lab.Lab, file string) string {
	t.Helper()
	roles, err := filepath.Abs(file)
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
	kubeconfig := leastPrivilege(t, l, "../../../examples/rbac/update.yaml")
	l.RequireReboot("worker1")
	before, watcher := marksOnNodes(t, l), l.Watch()

	result := l.Orchd(0, "run", update, "--kubeconfig", kubeconfig)
	if strings.Contains(result.Stdout+result.Stderr, "forbidden") {
		t.Error("a call was forbidden")
	}
	wantReboots(t, watcher, "worker1")
	wantMarks(t, l, before, butForHistory)
}

func TestUpdateUnderTheRolesOfTheFirstRelease(t *testing.T) {
	l := openLong(t)
	kubeconfig := leastPrivilege(t, l, "testdata/released-roles.yaml")
	l.RequireReboot("worker1")
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.Orchd(0, "status", "--check", "--kubeconfig", kubeconfig)
	wantSaid(t, l.Orchd(0, "run", update, "--kubeconfig", kubeconfig), "nothing proves that pods can run")
	wantReboots(t, watcher, "worker1")
	wantMarks(t, l, before, butForHistory)
}

// installScript makes a host of the lab an admin node. The package and the credentials arrive as an archive.
const installScript = `set -e
mkdir -p /etc/orchd; cd /etc/orchd; tar x
dpkg -i orchd*.deb; rm orchd*.deb
echo '{kubernetes: {kubeconfig: kubeconfig}, ssh: {user: ops, identity_file: id_ed25519, known_hosts: known_hosts}}' >orchd.yaml
systemctl enable orchd-resume.service`

// fireScript starts a timer, for which it is night in three seconds.
const fireScript = `set -e
mkdir -p "/run/systemd/system/$0.d"
printf '[Timer]\nOnCalendar=\nOnCalendar=%s\nAccuracySec=1s\n' "$(date -d '3 seconds' '+%F %T')" >"/run/systemd/system/$0.d/soon.conf"
systemctl daemon-reload; systemctl start "$0"`

const uninstallScript = `systemctl disable --now orchd-resume.service; dpkg --purge orchd
rm -rf /etc/orchd /root/.local/state/orchd /var/lib/systemd/timers/stamp-orchd-*`

func TestThePackagesTimersBackUpAndUpdateTheirOwnHost(t *testing.T) {
	const own = "worker3"
	l := openLong(t)
	l.Orchd(0, "version") // This builds it.
	l.Undo(func() { l.On(own, "sh", "-c", uninstallScript) })
	copying := exec.CommandContext(t.Context(), "sh", "-ec", `BINARY=$1/orchd TARGETS=linux/$(go env GOARCH) cmd/orchd/packaging/dist.sh; cd dist
		tar c ./*.deb -C "$1" kubeconfig id_ed25519 known_hosts | ../testdata/kubelab/kubelab run ssh -F "$1/ssh_config" "$2" 'cat >/tmp/orchd.tar'`,
		"sh", l.Path("admin"), own)
	copying.Dir = "../../.."
	if out, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l.On(own, "sh", "-c", "exec </tmp/orchd.tar; rm /tmp/orchd.tar\n"+installScript)
	l.On(own, "sh", "-c", fireScript, "orchd-backup.timer")
	l.Await("a backup", func() error {
		if status := l.On(own, "sh", "-c", "HOME=/root orchd status"); !strings.Contains(status, "/backups/backup-") {
			return errors.New(status)
		}
		return nil
	})
	l.RequireReboot(own)
	before, watcher := marksOnNodes(t, l), l.Watch()

	l.On(own, "sh", "-c", fireScript, "orchd-update.timer")
	l.Await("the host to reboot", func() error {
		if len(watcher.Reboots()) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
	l.AwaitHealthy()
	l.Await("the resumed run to end well", func() error {
		if runs := l.On(own, "sh", "-c", "HOME=/root orchd runs | grep update"); !strings.Contains(runs, " ok") {
			return errors.New(runs)
		}
		return nil
	})
	t.Log(l.On(own, "journalctl", "--no-pager", "-u", "orchd-*"))
	wantReboots(t, watcher, own)
	wantMarks(t, l, before, butForHistory)
}
