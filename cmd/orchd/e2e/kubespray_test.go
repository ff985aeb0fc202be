//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAClusterShapedLikeKubesprays(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.Kubelab("kubespray")
	members := []string{"etcd1", "etcd2", "etcd3"}
	wantMembers(t, l, members...)
	kubeconfig := "--kubeconfig=" + l.KubeconfigFor("cp1") // as Kubespray hands it out
	l.Orchd(0, "doctor", kubeconfig)

	l.ListHosts("{spare1: {}}")
	l.AddToConfig("hooks: {recreate: [cmd.local: 'false']}")
	before, watcher := marksOnNodes(t, l), l.Watch()
	for command, cause := range map[string]string{
		"remove cp2": "runs outside kubeadm",
		"remove cp2 --force --yes --replacement spare1": "etcd would shrink",
		"remove worker3 --replacement spare1":           "names a local proxy",
		"run join target=spare1":                        "haproxy.yml, and spare1 lacks it",
		"run upgrade version=1.34.3":                    "no package owns /usr/local/bin/kubeadm or /usr/local/bin/kubelet",
		"run recreate force=true --limit worker1":       "names a local proxy",
	} {
		result := l.Start(append(strings.Fields(command), kubeconfig)...).Wait()
		if wantSaid(t, result, cause); result.Exit != 3 {
			t.Errorf("orchd %s exited with %d, want 3", command, result.Exit)
		}
	}
	wantMembers(t, l, members...)
	if diff := cmp.Diff(before, marksOnNodes(t, l)); diff != "" {
		t.Errorf("a refused run changed the Nodes (-before +after):\n%s", diff)
	}

	// cp1 is the cluster's endpoint and the kubeconfig's server.
	l.RequireReboot("cp1", "worker1")
	l.Orchd(0, "run", "update", kubeconfig)
	wantMembers(t, l, members...)

	l.Orchd(0, "remove", "worker3", "poweroff=false", kubeconfig)
	wantNoNode(t, l, "worker3")
	l.On("worker3", "rm", "/etc/kubernetes/kubelet.env", "/etc/kubernetes/kubelet-config.yaml") // Kubespray's own, which hold no key
	wantWiped(t, l, "worker3")
	wantReboots(t, watcher, "cp1", "worker1")
}
