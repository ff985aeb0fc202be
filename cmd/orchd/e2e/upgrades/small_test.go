//go:build e2e

package upgrades

import (
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

// This is the upgrade that CI runs. Its cluster has removed kube-proxy and CoreDNS, as one with Cilium may.
func TestUpgradeOfASmallCluster(t *testing.T) {
	l := lab.OpenAs(t, lab.Shape{Size: "1 2 0"})
	l.Spoil()
	l.Kubectl("-n", "kube-system", "delete", "daemonset/kube-proxy", "configmap/kube-proxy", "deployment/coredns", "configmap/coredns", "--cascade=foreground")
	l.On("worker1", "sh", "-c", "echo 'maxPods: 250' >>/var/lib/kubelet/config.yaml && systemctl restart kubelet")
	wantLines(t, "the refusal", l.Orchd(3, "plan", "upgrade", "version=1.34").Stdout, "edits, on worker1 ... maxPods")

	l.AddToConfig("pillar: {files: [" + fileWith(t, "groups: {dense: {target: worker1, kubelet: {maxPods: 250}}}") + "]}")
	result := l.Orchd(0, "run", "upgrade", "version=1.34")
	wantLines(t, "the output", result.Stdout, "waits for the new kube-apiserver", "waits for the new kube-scheduler")
	wantAllAtTarget(t, l, 1, 3)
	if pods := l.Kubectl("get", "node", "worker1", "-o", "jsonpath={.status.capacity.pods}"); pods != "250" {
		t.Errorf("worker1 takes %s pods", pods)
	}
	if addons := l.Kubectl("-n", "kube-system", "get", "daemonsets,deployments", "-o", "name"); strings.Contains(addons, "kube-proxy") || strings.Contains(addons, "coredns") {
		t.Errorf("kubeadm has brought back %s", addons)
	}
}
