//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orchd/cmd/internal/lab"
)

const (
	upgradeFrom = "1.33.4"
	upgradeTo   = "1.34.3"
	patchFolder = "/etc/kubernetes/patches"
	aptSource   = "/etc/apt/sources.list.d/kubelab.list"
	scheduler   = "/etc/kubernetes/manifests/kube-scheduler.yaml"
)

// perMinorSources splits a host's repository into one for each minor version, and points apt at the old one.
const perMinorSources = `for minor in 1.33 1.34; do
	dir=/srv/core:/stable:/v$minor/deb
	mkdir -p $dir && ln -s /srv/repo/*_$minor.*.deb $dir
	awk -v RS= -v ORS='\n\n' "/Version: $minor/" /srv/repo/Packages >$dir/Packages
done
echo 'deb [trusted=yes] file:/srv/core:/stable:/v1.33/deb/ ./' >` + aptSource

func upgradeArgs(version string, more ...string) []string {
	return append([]string{"run", "orch/upgrade.yaml", "version=" + version}, more...)
}

func wantUpgradeRefused(t *testing.T, l *lab.Lab, words string, args []string) {
	t.Helper()
	if result := l.Orchd(3, args...); !strings.Contains(result.Stdout+result.Stderr, words) {
		t.Errorf("the refusal does not say %q", words)
	}
}

// One cluster serves all the scenes, since an upgrade takes ten minutes.
func TestUpgrade(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	before := marksOnNodes(t, l)
	l.On("worker2", "sh", "-ec", perMinorSources)
	l.On("worker3", "apt-mark", "unhold", "kubectl")
	l.On("cp2", "sed", "-i", `s/^    - --leader-elect=true/&\n    - --profiling=false/`, scheduler)
	watcher := l.Watch()

	upgradeRefusals(t, l)
	for _, node := range lab.Nodes {
		l.On(node, "mkdir", patchFolder)
	}
	l.On("cp2", "sh", "-c", `echo '[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--profiling=false"}]' >`+
		patchFolder+"/kube-scheduler+json.json")
	upgrade := upgradeArgs(upgradeTo, "patches="+patchFolder)

	upgradeOneAPIServer(t, l, upgrade)
	l.Orchd(0, append(upgrade, "--group", "control-plane")...)
	wantKubelets(t, l, upgradeTo, upgradeFrom)
	l.Orchd(0, append(upgrade, "batch=2")...)
	wantKubelets(t, l, upgradeTo, upgradeTo)

	wantReboots(t, watcher)
	wantUpgradedHosts(t, l)
	wantMarks(t, l, withoutKubeadmMarks(before), butForHistory)
	wantNothingToUpgrade(t, l, upgrade)
}

func upgradeRefusals(t *testing.T, l *lab.Lab) {
	wantUpgradeRefused(t, l, "would skip a minor version", upgradeArgs("1.35.0"))
	wantUpgradeRefused(t, l, "is a downgrade", upgradeArgs("1.33.3"))
	wantUpgradeRefused(t, l, "newer than the API server", upgradeArgs(upgradeTo, "--group", "workers"))
	wantUpgradeRefused(t, l, "do not offer kubeadm, kubelet, kubectl 1.34.99", upgradeArgs("1.34.99"))
	wantUpgradeRefused(t, l, "kube-scheduler.yaml: flag --profiling", upgradeArgs(upgradeTo))
	if source := l.On("worker2", "cat", aptSource); !strings.Contains(source, "v1.33") {
		t.Errorf("a refused run changed the source to %s", source)
	}
}

// upgradeOneAPIServer kills orchd during `kubeadm upgrade apply`, and resumes it only to finish that host.
func upgradeOneAPIServer(t *testing.T, l *lab.Lab, upgrade []string) {
	run := l.Start(upgrade...)
	l.Await("kubeadm upgrade apply", func() error {
		select {
		case <-run.Ended():
			t.Fatalf("orchd ended with %d before kubeadm ran", run.Wait().Exit)
		default:
		}
		if onControlPlanes(l, "pgrep -f '^kubeadm upgrade apply' || true") == "" {
			return errors.New("it does not run yet")
		}
		return nil
	})
	run.Signal(os.Kill)
	run.Wait()

	// The lab's own patience is too short for kubeadm on a busy machine.
	run = l.Start("resume")
	for !strings.Contains(onControlPlanes(l, "grep -h 'image: ' "+scheduler+" || true"), upgradeTo) {
		select {
		case <-run.Ended():
			t.Fatalf("orchd ended with %d before kubeadm did", run.Wait().Exit)
		case <-time.After(2 * time.Second):
		}
	}
	run.Signal(os.Interrupt)
	if exit := run.Wait().Exit; exit != 130 {
		t.Fatalf("the interrupted run exited with %d", exit)
	}
	l.Orchd(0, "abort")
	wantKubelets(t, l, upgradeFrom, upgradeFrom)
}

func onControlPlanes(l *lab.Lab, script string) (output string) {
	for _, host := range lab.ControlPlanes {
		output += l.On(host, "sh", "-c", script)
	}
	return output
}

func wantKubelets(t *testing.T, l *lab.Lab, controlPlanes, workers string) {
	t.Helper()
	got := l.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	if want := strings.Repeat("v"+controlPlanes+" ", 3) + strings.Repeat("v"+workers+" ", 3); got+" " != want {
		t.Fatalf("the kubelets are at %s, want %s", got, want)
	}
}

func wantUpgradedHosts(t *testing.T, l *lab.Lab) {
	images := l.Kubectl("get", "pods", "-n", "kube-system", "-l", "tier=control-plane", "-o", "jsonpath={.items[*].spec.containers[*].image}")
	if strings.Count(images, ":v"+upgradeTo) != 9 {
		t.Errorf("the control planes run %s", images)
	}
	var apiServersWritten, kubeletsWritten []string
	for _, node := range lab.Nodes {
		holds := "kubeadm\nkubectl\nkubelet"
		if node == "worker3" {
			holds = "kubeadm\nkubelet"
		}
		for script, want := range map[string]string{
			"apt-mark showhold": holds,
			"dpkg-query -Wf '${Version} ' kubeadm kubelet kubectl": strings.TrimSpace(strings.Repeat(upgradeTo+"-1.1 ", 3)),
			// kubeadm leaves one of these each time that it upgrades a host.
			"ls -d /etc/kubernetes/tmp/kubeadm-kubelet-config* | wc -l": "1",
		} {
			if got := l.On(node, "sh", "-c", script); got != want {
				t.Errorf("%s: %s printed %q, want %q", node, script, got, want)
			}
		}
		kubeletsWritten = append(kubeletsWritten, l.On(node, "stat", "-c", "%Z", "/usr/bin/kubelet"))
		if slices.Contains(lab.ControlPlanes, node) {
			apiServersWritten = append(apiServersWritten, l.On(node, "stat", "-c", "%Z", "/etc/kubernetes/manifests/kube-apiserver.yaml"))
		}
	}
	if slices.Max(apiServersWritten) >= slices.Min(kubeletsWritten) {
		t.Errorf("API servers were written at %v, not all before the kubelets at %v", apiServersWritten, kubeletsWritten)
	}
	if source := l.On("worker2", "cat", aptSource); !strings.Contains(source, "core:/stable:/v1.34/deb") {
		t.Errorf("the source on worker2 is %s", source)
	}
	if !strings.Contains(l.On("cp2", "cat", scheduler), "--profiling=false") {
		t.Error("the patch did not reach cp2")
	}
}

// withoutKubeadmMarks drops the annotation that kubeadm 1.34 moves into a file on the host.
func withoutKubeadmMarks(marks map[string]nodeMarks) map[string]nodeMarks {
	for _, m := range marks {
		delete(m.Annotations, "kubeadm.alpha.kubernetes.io/cri-socket")
	}
	return marks
}

func wantNothingToUpgrade(t *testing.T, l *lab.Lab, upgrade []string) {
	footprint := func() (text string) {
		for _, node := range lab.Nodes {
			text += l.On(node, "sh", "-c", "pgrep -x kubelet; ls -lR --full-time /etc/kubernetes /var/lib/dpkg/status")
		}
		snapshots, err := filepath.Glob(filepath.Join(l.StateDir, "snapshots", "*.pinned.db"))
		if err != nil || len(snapshots) == 0 {
			t.Errorf("no pinned snapshot: %v", err)
		}
		return text + strings.Join(snapshots, " ")
	}
	before := footprint()
	l.Orchd(0, upgrade...)
	if footprint() != before {
		t.Error("a run on the finished cluster changed something")
	}
}
