//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

const (
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	kubeletFlags  = "/var/lib/kubelet/kubeadm-flags.env"
	runtimeConfig = "/etc/containerd/config.toml"
	siteNetwork   = "/etc/cni/net.d/00-site.conflist"
	manifests     = "/etc/kubernetes/manifests/"
	// bootHook is where a change runs a command at each boot, before any pod starts.
	bootHook = "/etc/systemd/system/containerd.service.d/site.conf"
)

const vipPod = `apiVersion: v1
kind: Pod
metadata: {name: vip, namespace: kube-system}
spec: {containers: [{name: vip, image: "kubelab.test/busybox:1", command: [/bin/busybox, sh, -c, "echo no such interface; exit 1"]}]}
`

func atBoot(command string) edit { return write("[Service]\nExecStartPre=" + command + "\n") }

// reportedChanges have each gone wrong for somebody, as the address tells.
var reportedChanges = []badChange{
	// https://github.com/kubernetes-sigs/kubespray/issues/8924
	{
		name: "removed kubelet flag", group: controlPlanes, cause: "unknown flag: --network-plugin",
		files: edits{kubeletFlags: replace(`ARGS="`, `ARGS="--network-plugin=cni `)}, restart: "kubelet",
	},
	// https://github.com/containerd/containerd/issues/14121
	{
		name: "runtime without CRI", group: workers, cause: `runtime\.v1\.RuntimeService`,
		files:   edits{runtimeConfig: replace("version = 2\n", "version = 2\ndisabled_plugins = ['io.containerd.grpc.v1.cri']\n")},
		restart: "containerd",
	},
	// https://github.com/k3s-io/k3s/issues/6118
	{
		name: "CNI config newer than its plugins", group: workers, cause: "incompatible CNI versions", short: true,
		files: edits{"/etc/cni/net.d/10-pods.conflist": replace(`"0.4.0"`, `"1.1.0"`)},
	},
	// https://github.com/systemd/systemd/issues/468
	{
		name: "forwarding off on one interface", group: workers, cause: `(?s)cannot be reached.*eth0\.forwarding`,
		files: edits{bootHook: atBoot("sysctl -w net.ipv4.conf.eth0.forwarding=0")}, spec: true,
	},
	// https://github.com/kubernetes/kubernetes/issues/40182
	{
		name: "firewall drops what is forwarded", group: controlPlanes, cause: "(?s)cannot be reached.*FORWARD DROP",
		files: edits{bootHook: atBoot("iptables -P FORWARD DROP")}, spec: true,
	},
	// https://github.com/kubernetes/kops/issues/17433
	{
		name: "routes to other pods flushed", group: workers, cause: `cannot reach.*10\.78\.\d+\.\d+`,
		files: edits{bootHook: atBoot("ip route flush root 10.78.0.0/16 dev eth0")}, spec: true,
	},
}

var otherChanges = []badChange{
	{
		name: "kubelet config with a typo", group: workers, cause: "maxPods", short: true,
		files: edits{kubeletConfig: replace("kind:", "maxPods: many\nkind:")}, restart: "kubelet",
	},
	{
		name: "CNI plugin that is not installed", group: workers, cause: `failed to find plugin \W*site`, byCommand: true,
		files: edits{siteNetwork: write(`{"cniVersion": "0.4.0", "name": "site", "plugins": [{"type": "site"}]}`)}, spec: true,
	},
	{
		name: "sandbox image that cannot be pulled", group: workers, cause: "mirror.kubelab.test/pause", byCommand: true,
		files: edits{runtimeConfig: replace("registry.k8s.io/pause", "mirror.kubelab.test/pause")}, restart: "containerd",
	},
	{
		name: "wrong name server for pods", group: workers, cause: `10\.96\.0\.53`,
		files: edits{kubeletConfig: replace("10.96.0.10", "10.96.0.53")}, restart: "kubelet",
	},
	{
		name: "firewall drops DNS", group: workers, cause: `(?s)DNS.*--dport 53 -j DROP`,
		files: edits{bootHook: atBoot("iptables -t raw -A PREROUTING -p udp --dport 53 -j DROP")}, spec: true,
	},
	{
		name: "full disk", group: workers, cause: "(?i)no space left on device",
		files: edits{
			"/etc/fstab": write("tmpfs /var/lib/kubelet/pods tmpfs size=1M 0 0\n"),
			bootHook:     atBoot("fallocate -l 1M /var/lib/kubelet/pods/dump"),
		},
		spec: true,
	},
	{
		name: "kubelet dies half a minute later", group: workers, cause: "kubelet", args: []string{"soak=60s"},
		files: edits{"/etc/systemd/system/kubelet.service.d/site.conf": write("[Service]\nRuntimeMaxSec=35\n")}, spec: true,
	},
	{
		name: "another unit dies half a minute later", group: workers, cause: "(?s)site-agent.*licence has expired", args: []string{"soak=60s"},
		files: edits{
			"/etc/systemd/system/site-agent.service": write("[Service]\nExecStart=sh -c 'sleep 35; echo the licence has expired; exit 1'\n"),
			bootHook:                                 write("[Unit]\nWants=site-agent.service\n"),
		},
		spec: true,
	},
	{
		name: "API server with a misspelt flag", group: controlPlanes, cause: "(?s)kube-apiserver.*unknown flag: --profilling", cutsOff: true,
		files: edits{manifests + "kube-apiserver.yaml": replace("- kube-apiserver\n", "- kube-apiserver\n    - --profilling=false\n")},
	},
	{
		name: "static pod that crashes", group: controlPlanes, cause: "(?s)vip.*no such interface",
		files: edits{manifests + "vip.yaml": write(vipPod)},
	},
	{
		name: "new manifest that is no pod", group: workers, cause: `(?s)no pod for the new vip\.yaml.*Could not process manifest`,
		files: edits{manifests + "vip.yaml": write(strings.Replace(vipPod, "kind: Pod", "kind: Pood", 1))},
	},
	{
		name: "script that breaks runc", group: workers, cause: "runc did not terminate successfully: exit status 126",
		script: "chmod -x /usr/sbin/runc", mend: "chmod +x /usr/sbin/runc",
	},
}

func TestABadChangeStopsAtOneNode(t *testing.T) {
	for _, change := range append(reportedChanges, otherChanges...) {
		t.Run(change.name, change.try)
	}
}
