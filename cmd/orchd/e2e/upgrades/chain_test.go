//go:build e2e

package upgrades

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

var chain = []string{"run", "upgrade", "version=1.34", "chain=true"}

func TestAChainDrainsEachNodeOnce(t *testing.T) {
	l := openOld(t)
	watcher := l.Watch()
	l.Orchd(0, chain...)
	wantChained(t, l, watcher, "")
}

// The kubelet of cp3 is a version older still, so the skew demands that it stop at 1.33.
func TestAChainSurvivesKills(t *testing.T) {
	l := openOld(t)
	folder := l.Path("cache/1.30.3")
	if out, err := exec.CommandContext(t.Context(), "micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", "kubernetes-node=1.30.3").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l.CopyTo("cp3", folder+"/bin/kubelet", "/usr/bin/kubelet")
	l.On("cp3", "systemctl", "restart", "kubelet")
	l.Kubectl("wait", "node/cp3", "--for", "jsonpath={.status.nodeInfo.kubeletVersion}=v1.30.3", "--timeout", "2m")
	l.AwaitHealthy()
	watcher := l.Watch()
	l.OrchdUnderSlowKills(1, chain...)
	wantChained(t, l, watcher, "cp3")
}

func wantChained(t *testing.T, l *lab.Lab, watcher *lab.Watcher, drainedTwice string) {
	wantAllAtTarget(t, l, 3, 6)
	l.AwaitHealthy()
	if images := staticImages(l); strings.Count(images, "etcd:3.6.5-0") != 3 {
		t.Errorf("the control planes run %s", images)
	}
	if proxy := l.Kubectl("-n", "kube-system", "get", "daemonset", "kube-proxy", "-o", "jsonpath={..image}"); !strings.HasSuffix(proxy, target) {
		t.Errorf("kube-proxy is %s", proxy)
	}
	if backups, err := filepath.Glob(l.StateDir + "/backups/*_before_1_3[234]_*"); len(backups) != 3 {
		t.Errorf("the backups are %v, %v", backups, err)
	}
	for _, node := range lab.Nodes {
		if got := watcher.Drains(node); got != 1 && node != drainedTwice || got != 2 && node == drainedTwice {
			t.Errorf("%s was drained %d times", node, got)
		}
		for script, want := range map[string]string{
			// Each version of kubeadm leaves one of these, and 1.34 moves the runtime's socket from the flags into a file.
			"ls -d /etc/kubernetes/tmp/kubeadm-kubelet-config* | wc -l":                     "3",
			"grep -c containerRuntimeEndpoint /var/lib/kubelet/instance-config.yaml":        "1",
			"grep -c container-runtime-endpoint /var/lib/kubelet/kubeadm-flags.env || true": "0",
			"ls /var/cache/orchd; apt-mark showhold":                                        "kubeadm\nkubectl\nkubelet",
		} {
			if got := l.On(node, "sh", "-c", script); got != want {
				t.Errorf("%s: %s printed %q, want %q", node, script, got, want)
			}
		}
	}
}
