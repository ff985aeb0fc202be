//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

// shortLived has kubeadm issue a certificate again, for a day.
const shortLived = `printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\ncertificateValidityPeriod: 24h\n' >/run/short.yaml
kubeadm certs renew "$0" --config /run/short.yaml`

func TestRenewCertsRenewsWhatIsDueAndAddsNames(t *testing.T) {
	const name, address = "api.example.test", "192.0.2.7"
	l := openLong(t)
	l.Undo(func() { forgetRuns(t, l) })
	wantNoChange(t, l, "run", "renew-certs")
	l.On("cp2", "sh", "-c", shortLived, "scheduler.conf")
	l.On("cp2", "sh", "-c", shortLived, "admin.conf")
	if remedies := wantProblems(t, l, "certificate cp2"); len(remedies) != 1 || remedies[0] != "orchd run renew-certs" {
		t.Errorf("the remedies are %q", remedies)
	}

	l.On("cp2", "mv", "/etc/kubernetes/pki/ca.key", "/root/ca.key")
	wantSaid(t, l.Orchd(3, "run", "renew-certs"), "external CA")
	l.On("cp2", "mv", "/root/ca.key", "/etc/kubernetes/pki/ca.key")

	before, watcher := marksOnNodes(t, l), l.Watch()
	peer := l.On("cp2", "cat", "/etc/kubernetes/pki/etcd/peer.crt")
	args := []string{"run", "renew-certs", "sans=" + name + "," + address}
	wantKills(t, l.OrchdUnderKills(5, args...))
	wantSaid(t, l.Orchd(0, "show"), "the kubeconfig in use is a copy of /etc/kubernetes/admin.conf")
	for _, node := range lab.ControlPlanes {
		for _, server := range []string{name, address, node, "10.77.0.1"} {
			l.Kubectl("--server", "https://"+lab.Address(node)+":6443", "--tls-server-name", server, "get", "--raw", "/readyz")
		}
	}
	if l.On("cp2", "cat", "/etc/kubernetes/pki/etcd/peer.crt") != peer {
		t.Error("a certificate that was not due has changed")
	}
	if published := configMap(l, "kubeadm-config"); !strings.Contains(published, name) || !strings.Contains(published, address) {
		t.Error("the ConfigMap lacks the names")
	}
	wantProblems(t, l)
	wantNoChange(t, l, args...)
	wantReboots(t, watcher)
	wantMarks(t, l, before, butForHistory)
	l.Spoil()
}
