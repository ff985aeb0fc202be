//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orchd/cmd/internal/lab"
)

func TestRescueLeavesAHealthyClusterAlone(t *testing.T) {
	l := lab.Open(t)
	watcher := l.Watch()
	const processes = "pgrep -x 'etcd|kube-apiserver|kubelet'"
	before := l.On("cp1", "sh", "-c", processes)
	wantSaid(t, l.Orchd(0, "rescue", "--via", "cp2", "--kubeconfig", "/nonexistent", "--yes"), "nothing to rescue")
	l.Orchd(0, "status")
	// Nothing listens on this port of the admin host.
	unreachable := l.KubeconfigFor("cp1")
	text, _ := os.ReadFile(unreachable)
	if err := os.WriteFile(unreachable, []byte(strings.ReplaceAll(string(text), lab.Address("cp1")+":6443", "10.77.0.1:1")), 0o600); err != nil {
		t.Fatal(err)
	}
	wantSaid(t, l.Orchd(0, "rescue", "--kubeconfig", unreachable, "--yes"), "nothing to rescue")
	wantSaid(t, l.Orchd(3, "rescue", "fenced=cp2", "--yes"), "cp2 is off, but it answers")
	if runs := l.Orchd(0, "runs").Stdout; strings.Contains(runs, "rescue") || l.On("cp1", "sh", "-c", processes) != before {
		t.Errorf("something was done:\n%s", runs)
	}
	wantReboots(t, watcher)
}

func TestRescueStartsWhatIsStopped(t *testing.T) {
	eachOutage(t, func(o *outage) {
		written := o.write()
		o.onEach([]string{"cp1", "cp2"}, "systemctl stop kubelet containerd; pkill -KILL -x 'etcd|kube-apiserver'")
		o.On("worker2", "systemctl", "stop", "kubelet")
		plan := o.Orchd(0, "plan", "rescue")
		wantSaid(o.t, plan, "cp1, cp2: stopped: containerd, kubelet", "No data is touched")
		o.Orchd(2, "rescue")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
	})
}

func TestRescueTouchesNothingOnAFullDisk(t *testing.T) {
	l := openLong(t)
	l.Orchd(0, "status")
	l.On("cp2", "sh", "-c", "mkdir -p /var/lib/containers && mount -t tmpfs -o size=1m full /var/lib/containers && cat /dev/zero >/var/lib/containers/filler 2>/dev/null; :")
	l.Undo(func() { l.On("cp2", "umount", "/var/lib/containers") })
	wantSaid(t, l.Orchd(3, "rescue", "--yes"), "cp2: the disk is full at /var/lib/containers", "touches no data")
}

// expire has kubeadm issue every certificate again, for five seconds, and leaves the kubelets' for each Node in /run.
const expire = `printf 'apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\ncertificateValidityPeriod: 5s\n' >/run/short.yaml
kubeadm certs renew all --config /run/short.yaml >/dev/null
for node in cp1 cp2 cp3 worker1 worker2 worker3; do
	kubeadm kubeconfig user --config /run/short.yaml --validity-period 5s --org system:nodes --client-name system:node:$node 2>/dev/null |
		sed -n 's/.*client-\(certificate\|key\)-data: //p' | while read -r part; do echo $part | base64 -d; done >/run/$node.pem
done`

func (o *outage) expireCertificates() (kubeconfig string) {
	o.onEach(lab.ControlPlanes, expire)
	time.Sleep(5 * time.Second)
	for _, node := range lab.Nodes {
		o.On(node, "sh", "-ec", `printf '%s\n' "$0" >/var/lib/kubelet/pki/kubelet-client-current.pem
			pkill -KILL -x 'etcd|kube-apiserver|kube-scheduler|kube-controller' || :; systemctl restart kubelet`, o.On("cp1", "cat", "/run/"+node+".pem"))
	}
	kubeconfig = filepath.Join(o.t.TempDir(), "expired.conf")
	if err := os.WriteFile(kubeconfig, []byte(o.On("cp1", "cat", "/etc/kubernetes/admin.conf")), 0o600); err != nil {
		o.t.Fatal(err)
	}
	return kubeconfig
}

func TestRescueRenewsExpiredCertificates(t *testing.T) {
	eachOutage(t, func(o *outage) {
		written, expired := o.write(), o.expireCertificates()
		before, _ := os.ReadFile(expired)
		o.LoseAdminNode()
		o.mend("rescue", "--via", "cp2", "--kubeconfig", expired)
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
		o.Kubectl("--kubeconfig", filepath.Join(o.StateDir, "admin.conf"), "get", "nodes")
		if after, _ := os.ReadFile(expired); string(after) != string(before) {
			o.t.Error("the operator's kubeconfig has changed")
		}
		o.onEach(lab.Nodes, `test -L /var/lib/kubelet/pki/kubelet-client-current.pem; grep -q kubelet-client-current /etc/kubernetes/kubelet.conf`)
		wantProblems(o.t, o.Lab)
	})
}

func TestRescueLiftsNoSpace(t *testing.T) {
	eachOutage(t, func(o *outage) {
		o.Spoil()
		for _, host := range lab.ControlPlanes {
			o.On(host, "sed", "-i", `s/^    - etcd$/&\n    - --quota-backend-bytes=41943040/`, "/etc/kubernetes/manifests/etcd.yaml")
			o.On(host, "sh", "-c", `for i in $(seq 120); do pgrep -f '^etcd.*quota-backend' && curl -sf 127.0.0.1:2381/readyz && exit; sleep 1; done; exit 1`)
		}
		written := o.write()
		o.Kubelab("run", "sh", "-c", fillScript)
		wantSaid(o.t, o.Orchd(0, "plan", "rescue"), "alarm NOSPACE")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
	})
}

func TestRescueReplacesAMemberThatHasLostItsData(t *testing.T) {
	eachOutage(t, func(o *outage) {
		// The founder's manifest names only itself, so it starts an empty cluster.
		written := o.write()
		o.On("cp1", "sh", "-c", "rm -rf /var/lib/etcd/member; "+killEtcd)
		time.Sleep(15 * time.Second)
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
	})
}

// differ changes one member's copy of a value, and raises the alarm against another, as a corrupt leader does.
// The alarm comes first: it stops the writes, any of which could move the value to a page that has not been changed.
const differ = `cd /etc/kubernetes/pki/etcd
ask() { curl -sf --cacert ca.crt --cert server.crt --key server.key "https://10.77.0.12:2379/v3/maintenance/$1" -d "$2"; }
id=$(ask status {} | sed 's/.*"member_id":"\([0-9]*\)".*/\1/')
ask alarm '{"action": "ACTIVATE", "alarm": "CORRUPT", "memberID": '"$id"'}'
db=/var/lib/etcd/member/snap/db; sleep 1
for at in $(grep -abo "$0" $db | cut -d : -f 1); do printf X | dd of=$db bs=1 seek=$at conv=notrunc 2>/dev/null; done`

func TestRescueReplacesAMemberWhoseDataDiffers(t *testing.T) {
	eachOutage(t, func(o *outage) {
		written := o.write()
		o.On("cp1", "sh", "-ec", differ, string(written.UID))
		wantSaid(o.t, o.Orchd(0, "plan", "rescue"), "cp1: etcd's data is corrupt: it differs", "alarm CORRUPT")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
		o.wantOldData("cp1")
	})
}

func TestRescueReplacesAMemberWithADamagedDatabase(t *testing.T) {
	eachOutage(t, func(o *outage) {
		written := o.write()
		o.On("cp3", "sh", "-c", "systemctl stop kubelet; "+killEtcd+"; sleep 1; dd if=/dev/urandom of=/var/lib/etcd/member/snap/db bs=4096 seek=2 count=400 conv=notrunc 2>&1; systemctl start kubelet")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
		o.wantOldData("cp3")
	})
}

func TestRescueGoesOnFromASurvivorAndTakesBackOldMembers(t *testing.T) {
	eachOutage(t, func(o *outage) {
		o.Spoil()
		o.Crash("cp2")
		written := o.write() // so the survivor must have it
		o.Crash("cp1")
		wantSaid(o.t, o.Orchd(3, "status"), "etcd has lost its quorum")
		wantSaid(o.t, o.Orchd(3, "rescue", "--yes"), "fenced=cp1,cp2")
		o.mend("rescue", "fenced=cp1,cp2")
		o.wantBack("cp3")
		o.wantWritten(true, written)
		o.wantRelist(written)
		o.wantOldData("cp3")

		later := o.write()
		o.Boot("cp2")
		o.Boot("cp1")
		o.On("cp2", "sh", "-c", `for i in $(seq 120); do curl -sf 127.0.0.1:2381/readyz && exit; sleep 1; done; exit 1`)
		wantSaid(o.t, o.Orchd(0, "status", "--kubeconfig", o.KubeconfigFor("cp3")), "cp1, cp2: it runs an old etcd member", "orchd rescue")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, later)
	})
}

func TestARescueIsRolledBackAndWhatItFencedIsRemoved(t *testing.T) {
	o := &outage{Lab: openLong(t), t: t}
	o.Spoil()
	o.ListHosts("{spare1: {roles: [control-plane]}}")
	o.Orchd(0, "status")
	o.Crash("cp2")
	written := o.write()
	o.Crash("cp3")
	o.mend("rescue", "fenced=cp2,cp3")
	dropped := o.write()
	o.mend("rollback")
	wantSaid(t, o.Orchd(3, "rescue", "--yes"), "needs 2 of its 3 members")
	o.mend("rescue", "fenced=cp2,cp3")
	o.wantWritten(true, written)
	o.wantWritten(false, dropped)

	o.Orchd(0, "remove", "cp3", "--force", "--yes", "fenced=true")
	o.Orchd(0, "remove", "cp2", "--force", "--yes", "fenced=true", "--replacement", "spare1")
	o.Boot("cp2")
	o.On("cp2", "sh", "-c", `for i in $(seq 120); do pgrep -x etcd && exit; sleep 1; done; exit 1`)
	o.mend("rescue", "--via", "cp2")
	o.On("cp2", "sh", "-c", "! pgrep -x 'etcd|kube-apiserver'")
	o.wantBack("cp1", "spare1")
}

func TestRescuePutsBackABrokenManifest(t *testing.T) {
	eachOutage(t, func(o *outage) {
		written := o.write()
		o.onEach(lab.ControlPlanes, `sed -i 's/^    - kube-apiserver$/&\n    - --no-such-flag=1/' /etc/kubernetes/manifests/kube-apiserver.yaml`)
		o.onEach(lab.ControlPlanes, `for i in $(seq 120); do grep -qs no-such-flag /var/log/pods/*apiserver*/*/*.log && exit; sleep 1; done; exit 1`)
		o.On("cp2", "sh", "-c", "echo '{ not: [yaml' >>/etc/kubernetes/manifests/kube-scheduler.yaml")
		wantSaid(o.t, o.Orchd(0, "plan", "rescue"), "unknown flag: --no-such-flag")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
		o.onEach(lab.ControlPlanes, "grep -q no-such-flag /var/lib/orchd/rescue/*/etc/kubernetes/manifests/kube-apiserver.yaml")
	})
}

func TestRescuePutsBackABrokenManifestOfEtcd(t *testing.T) {
	o := &outage{Lab: openLong(t), t: t}
	o.Orchd(0, "status")
	written := o.write()
	o.onEach(lab.ControlPlanes, `sed -i 's/^    - etcd$/&\n    - --no-such-flag/' /etc/kubernetes/manifests/etcd.yaml`)
	o.onEach(lab.ControlPlanes, `for i in $(seq 120); do pgrep -x etcd || exit 0; sleep 1; done; exit 1`)
	o.mend("rescue")
	o.wantBack(lab.ControlPlanes...)
	o.wantWritten(true, written)
}

func TestRescueSavesWhatRunsOnDeletedFiles(t *testing.T) {
	o := &outage{Lab: openLong(t), t: t}
	o.Orchd(0, "status")
	written := o.write()
	o.onEach(lab.ControlPlanes, "rm -rf /var/lib/etcd/*")
	o.mend("rescue")
	o.wantBack(lab.ControlPlanes...)
	o.wantWritten(true, written)
}

func TestRescueRestoresOnRebuiltHosts(t *testing.T) {
	eachOutage(t, func(o *outage) {
		o.Spoil()
		kept := o.write()
		o.Orchd(0, "run", "backup")
		lost := o.write()
		for _, host := range lab.ControlPlanes {
			o.Kubelab("reimage", host)
		}
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, kept)
		o.wantWritten(false, lost)
		o.wantRelist(lost)
	})
}

func TestRescueMendsALostQuorumAndExpiredCertificatesTogether(t *testing.T) {
	eachOutage(t, func(o *outage) {
		o.Spoil()
		o.On("cp1", "sh", "-c", "systemctl stop kubelet; "+killEtcd)
		written := o.write() // so cp3 must have it
		o.expireCertificates()
		o.On("cp1", "sh", "-c", "rm -rf /var/lib/etcd/member; "+killEtcd)
		o.Kubelab("reimage", "cp2")
		o.mend("rescue")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, written)
		o.wantRelist(written)
	})
}

func TestRestoreTakesALiveClusterBackAndIsRolledBack(t *testing.T) {
	eachOutage(t, func(o *outage) {
		kept := o.write()
		o.Kubectl("cordon", "worker1")
		o.Kubectl("annotate", "node", "worker1", `orchd.io/hold={"run": "earlier", "cordoned": true}`)
		o.Orchd(0, "run", "backup")
		o.Kubectl("uncordon", "worker1")
		o.Kubectl("annotate", "node", "worker1", "orchd.io/hold-")
		later := o.write()
		wantSaid(o.t, o.Orchd(0, "run", "verify-backup"), "6 nodes")
		wantSaid(o.t, o.Orchd(0, "plan", "restore"), "Lost: 1 configmaps in default: "+later.Name, "ago")
		o.mend("run", "restore")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, kept)
		o.wantWritten(false, later)
		o.wantRelist(later)

		since := o.write()
		o.mend("rollback")
		o.wantBack(lab.ControlPlanes...)
		o.wantWritten(true, later)
		o.wantRelist(since)
		wantSaid(o.t, o.Orchd(0, "rollback"), "taken back already")
	})
}
