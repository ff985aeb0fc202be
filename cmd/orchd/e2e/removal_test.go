//go:build e2e

package e2e

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"orchd/cmd/internal/lab"
)

func wantMembers(t *testing.T, l *lab.Lab, want ...string) {
	t.Helper()
	if got := l.EtcdMembers(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("etcd has the members %v, want %v", got, want)
	}
}

func wantNoNode(t *testing.T, l *lab.Lab, name string) {
	t.Helper()
	if _, found := marksOnNodes(t, l)[name]; found {
		t.Fatalf("there is a Node %s", name)
	}
}

func wantSaid(t *testing.T, result lab.Result, texts ...string) {
	t.Helper()
	said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Errorf("orchd did not say %q", text)
		}
	}
}

// wantWiped looks at a host that is on.
func wantWiped(t *testing.T, l *lab.Lab, host string) {
	t.Helper()
	const leftovers = `systemctl is-enabled kubelet | grep -x enabled; systemctl is-active kubelet | grep -x 'activ.*'
		find /etc/kubernetes /var/lib/kubelet/pki /var/lib/etcd -type f 2>/dev/null; ctr -n k8s.io tasks ls -q`
	if left := l.On(host, "sh", "-c", leftovers); left != "" {
		t.Errorf("%s still has:\n%s", host, left)
	}
}

// wantHeir compares a new Node with the one that it replaced.
func wantHeir(t *testing.T, l *lab.Lab, name string, want nodeMarks) {
	t.Helper()
	got := marksOnNodes(t, l)[name]
	want.Labels = maps.Clone(want.Labels)
	want.Labels["kubernetes.io/hostname"], want.Annotations = name, got.Annotations
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s is not like the Node that it replaced (-want +got):\n%s", name, diff)
	}
	secrets, err := l.API.CoreV1().Secrets(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range secrets.Items {
		if strings.Contains(string(secret.Data["description"]), "orchd") {
			t.Errorf("the token %s is left", secret.Name)
		}
	}
}

func allBut(hosts []string, gone string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == gone })
}

func TestRemovalOfControlPlanes(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.ListHosts("{spare1: {roles: [control-plane]}}")

	// The leader is replaced while the API answers.
	leader := l.EtcdLeader()
	l.Kubectl("label", "node", leader, "pool=gold", "node.kubernetes.io/exclude-from-external-load-balancers-")
	l.Kubectl("taint", "node", leader, "pool=gold:NoSchedule")
	before, watcher, silence := marksOnNodes(t, l), l.Watch(), l.WatchAPI()
	l.Orchd(0, "remove", leader)
	if longest := silence(); longest > lab.APIPatience {
		t.Errorf("the API did not answer for %s", longest)
	}
	members := append(allBut(lab.ControlPlanes, leader), "spare1")
	wantMembers(t, l, members...)
	wantNoNode(t, l, leader)
	wantHeir(t, l, "spare1", before[leader])
	l.AwaitOff(leader)
	if complaints := watcher.Stop(); len(complaints) > 0 {
		t.Errorf("watcher: %q", complaints)
	}

	// Three become two, and two one, through the API server that is being removed.
	wantSaid(t, l.Orchd(0, "remove", "spare1", "poweroff=false"), "an even number")
	wantMembers(t, l, members[:2]...)
	wantWiped(t, l, "spare1")
	leader = l.EtcdLeader()
	last := allBut(members[:2], leader)[0]
	l.Orchd(0, "remove", leader, "--kubeconfig", l.KubeconfigFor(leader))
	wantMembers(t, l, last)
	wantNoNode(t, l, leader)
	wantSaid(t, l.Orchd(3, "remove", last), "last control plane")
	l.Orchd(3, "remove", last, "--force", "--yes")
}

func TestForceRemovalOfACrashedControlPlane(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.ListHosts("{spare1: {}, cp1: {}}")
	before := marksOnNodes(t, l)
	l.Crash("cp1")

	wantSaid(t, l.Orchd(3, "remove", "cp1"), "orchd remove cp1 --force")
	wantSaid(t, l.Orchd(3, "remove", "cp2", "--force", "--yes"), "quorum")
	wantMembers(t, l, lab.ControlPlanes...)

	force := []string{"remove", "cp1", "--force", "--yes", "--replacement", "spare1"}
	wantSaid(t, l.Orchd(0, force...), "cp1 was not wiped")
	wantMembers(t, l, "cp2", "cp3", "spare1")
	wantNoNode(t, l, "cp1")
	wantHeir(t, l, "spare1", before["cp1"])
	if pods := l.Kubectl("get", "pods", "-A", "-o", "name", "--field-selector", "spec.nodeName=cp1"); pods != "" {
		t.Errorf("these pods are left on cp1:\n%s", pods)
	}

	l.Boot("cp1")
	l.Orchd(0, force...)
	wantWiped(t, l, "cp1")
	wantNoNode(t, l, "cp1")
	wantMembers(t, l, "cp2", "cp3", "spare1")

	// With the quorum lost, it points to the snapshot, and the restore in docs/removal.md works.
	l.Crash("cp3")
	l.Crash("spare1")
	refusal := l.Orchd(3, "remove", "cp3", "--force", "--yes")
	snapshot := regexp.MustCompile(`/\S+\.db`).FindString(refusal.Stdout + refusal.Stderr)
	restoreEtcd(t, l, "cp2", snapshot)
	for _, dead := range []string{"cp3", "spare1"} {
		l.Orchd(0, "remove", dead, "--force", "--yes")
		wantNoNode(t, l, dead)
	}
	l.Orchd(0, "run", "join", "target=cp1", "role=control-plane")
	wantMembers(t, l, "cp1", "cp2")
}

// restoreEtcd uses the admin host's etcdctl, since the hosts have no etcdutl.
func restoreEtcd(t *testing.T, l *lab.Lab, host, snapshot string) {
	t.Helper()
	peer, data := "https://"+lab.Address(host)+":2380", filepath.Join(t.TempDir(), "etcd")
	l.On(host, "sh", "-c", "mv /etc/kubernetes/manifests /etc/kubernetes/manifests.off && mkdir /etc/kubernetes/manifests")
	l.On(host, "sh", "-c", "while grep -qsx -e etcd -e kube-apiserver /proc/[0-9]*/comm; do sleep 1; done; mv /var/lib/etcd /var/lib/etcd.old")
	l.Kubelab("run", "etcdctl", "snapshot", "restore", snapshot, "--data-dir", data,
		"--name", host, "--initial-cluster", host+"="+peer, "--initial-advertise-peer-urls", peer)
	l.Kubelab("run", "sh", "-c", `tar -C "$1" -c etcd | ssh -F "$2" "$3" sudo tar -C /var/lib -x`, "-", filepath.Dir(data), l.Path("admin/ssh_config"), host)
	l.On(host, "sh", "-c", "mv /etc/kubernetes/manifests.off/* /etc/kubernetes/manifests/")
	marksOnNodes(t, l)
}

func TestRemovalSurvivesBeingKilledAgainAndAgain(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.ListHosts("{spare1: {}}")
	l.On("spare1", "sh", "-c", "apt-get update -q && apt-get install -qy --allow-change-held-packages 'kubeadm=1.34.*' && apt-mark hold kubeadm")
	before, watcher := marksOnNodes(t, l), l.Watch()

	if kills := l.OrchdUnderKills(1, "remove", "cp2", "--replacement", "spare1"); kills < 3 {
		t.Errorf("orchd was killed only %d times", kills)
	}
	wantMembers(t, l, "cp1", "cp3", "spare1")
	wantNoNode(t, l, "cp2")
	wantHeir(t, l, "spare1", before["cp2"])
	if got := l.On("spare1", "sh", "-c", "kubeadm version -o short; apt-mark showhold kubeadm"); got != "v1.33.4\nkubeadm" {
		t.Errorf("spare1 has %q; want kubeadm at the cluster's version, and held", got)
	}
	l.AwaitOff("cp2")
	wantReboots(t, watcher)
}
