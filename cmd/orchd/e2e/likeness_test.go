//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"orchd/cmd/internal/lab"
)

// oddHost puts kubeadm out of sudo's sight, and a second runtime's socket beside containerd's.
const oddHost = `mkdir -p /opt/bin && mv /usr/bin/kubeadm /opt/bin
	echo 'Defaults secure_path=/sbin:/bin:/usr/sbin:/usr/bin' >/etc/sudoers.d/path
	systemd-run -q socat UNIX-LISTEN:/run/cri-dockerd.sock,fork /dev/null`

func TestAReplacementIsLikeTheControlPlaneThatItReplaces(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	l.ListHosts("{spare1: {}}")
	const patch = `[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--profiling=false"}]`
	for _, host := range []string{"cp1", "cp2", "cp3", "spare1"} {
		l.On(host, "sh", "-ec", oddHost+"\nmkdir /etc/patches && echo '"+patch+"' >/etc/patches/kube-scheduler+json.json")
	}
	l.On("cp2", "sed", "-i", "s/^    - kube-scheduler$/&\\n    - --profiling=false/", "/etc/kubernetes/manifests/kube-scheduler.yaml")
	l.On("cp2", "sed", "-i", `s/"$/ --node-ip=`+lab.Address("cp2")+` --max-pods=99"/`, "/var/lib/kubelet/kubeadm-flags.env")
	// As keepalived adds it, and nearer to the control planes' addresses than the spare's own.
	l.On("spare1", "ip", "address", "add", "10.77.0.10/32", "dev", "eth0")

	remove := []string{"remove", "cp2", "--replacement", "spare1", "poweroff=false"}
	wantSaid(t, l.Orchd(3, remove...), "kube-scheduler.yaml: flag --profiling", "drop_kubelet_flags=max-pods")
	l.Orchd(0, append(remove, "patches=/etc/patches", "drop_kubelet_flags=max-pods")...)

	wantMembers(t, l, "cp1", "cp3", "spare1")
	wantWiped(t, l, "cp2")
	got := l.On("spare1", "sh", "-c", "cat /etc/kubernetes/manifests/* /var/lib/kubelet/kubeadm-flags.env")
	own := lab.Address("spare1")
	for _, want := range []string{"--profiling=false", "--advertise-address=" + own, "--initial-advertise-peer-urls=https://" + own, "--node-ip=" + own} {
		if !strings.Contains(got, want) {
			t.Errorf("spare1 lacks %s:\n%s", want, got)
		}
	}
}

// During the alarm etcd takes no write, not even that of orchd's Lease.
func TestForceRemovalOfACorruptMember(t *testing.T) {
	l := openLong(t)
	l.Spoil()
	const raise = `cd /etc/kubernetes/pki/etcd
		ask() { curl -fsS --cacert ca.crt --cert peer.crt --key peer.key "https://127.0.0.1:2379/v3/maintenance/$1" -d "$2"; }
		id=$(ask status {} | grep -o '"member_id":"[0-9]*"' | cut -d: -f2)
		ask alarm '{"action": "ACTIVATE", "alarm": "CORRUPT", "memberID": '"$id"'}'`
	l.On("cp3", "sh", "-ec", raise)

	wantSaid(t, l.Orchd(3, "remove", "cp3"), "orchd remove HOST --force")
	wantSaid(t, l.Orchd(3, "remove", "cp2", "--force", "--yes", "etcd_timeout=1s"), "the alarm is that of cp3")
	l.Orchd(0, "remove", "cp3", "--force", "--yes")
	wantMembers(t, l, "cp1", "cp2")
	wantNoNode(t, l, "cp3")
	wantWiped(t, l, "cp3")
}
