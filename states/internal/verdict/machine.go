package verdict

import (
	"context"
	_ "embed" // For the shell text.
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"orchd/modules/host"
	"orchd/modules/kubeadm"
	"orchd/modules/ssh"
)

//go:embed machine.sh
var machineScript string

// The minor versions from which something no longer works, and from which orchd warns of that.
const (
	cgroupV1Ends    = 35
	containerd1Ends = 38
	warnFrom        = 34
	// verifiedFrom is the first whose `kubeadm upgrade` fails on an unfit system.
	verifiedFrom = 32
)

// A machine is what a host says of itself. Its sizes are in MiB.
type machine struct {
	// address is any that kubeadm takes for the host's own.
	address, socket string
	cgroupV1        bool
	disks           map[string]disk
	// fetched lists the versions that an earlier verdict has downloaded.
	fetched  []string
	etcdSize int
}

func (q *hostInquiry) readMachine(ctx context.Context) (machine, error) {
	m := machine{address: "192.0.2.1", disks: map[string]disk{}}
	if address, err := netip.ParseAddr(q.host.Address); err == nil && address.IsGlobalUnicast() {
		m.address = q.host.Address
	}
	var err error
	if m.socket, err = kubeadm.Socket(ctx, q.shell); err != nil {
		return m, err
	}
	output, err := host.Execute(ctx, q.shell, ssh.Command{Script: machineScript})
	for line := range strings.Lines(output) {
		switch words := append(strings.Fields(line), "", "", "", ""); words[0] {
		case "cgroups":
			m.cgroupV1 = words[1] == "tmpfs"
		case "disk":
			m.disks[words[1]] = disk{mebibytes(words[2]), mebibytes(words[3])}
		case "etcd":
			m.etcdSize = mebibytes(words[1])
		case "fetched":
			m.fetched = append(m.fetched, words[1])
		}
	}
	return m, err
}

func mebibytes(kibibytes string) int {
	number, _ := strconv.Atoi(kibibytes) // what the host cannot tell is 0
	return number / 1024
}

// A kubeletConfig is the part of one that bears on what the machine needs.
type kubeletConfig struct {
	FailCgroupV1 *bool             `json:"failCgroupV1"`
	EvictionHard map[string]string `json:"evictionHard"`
}

func parseKubeletConfig(text []byte) (config kubeletConfig) {
	_ = yaml.Unmarshal(text, &config) // the kubelet itself is asked about a file that is damaged
	return config
}

// lookAtMachine knows what the release's programs say only once they run.
func (q *hostInquiry) lookAtMachine(m machine, config kubeletConfig) {
	name, minor := q.host.Name, q.Target.Minor()
	if allowed := config.FailCgroupV1 != nil && !*config.FailCgroupV1; m.cgroupV1 && !allowed && minor >= warnFrom {
		q.add(finding{
			Hosts, minor >= cgroupV1Ends, fmt.Sprintf("it has cgroup v1, on which kubelets from 1.%d on do not start", cgroupV1Ends),
			"boot it with systemd.unified_cgroup_hierarchy=1, or give the kubelet failCgroupV1: false",
		}, name)
	}
	if runtime := q.host.Facts["runtime_version"]; strings.HasPrefix(runtime, "containerd 1.") && minor >= warnFrom {
		q.add(finding{
			Hosts, minor >= containerd1Ends, fmt.Sprintf("it has %s, with which kubelets from 1.%d on do not work", runtime, containerd1Ends), "install containerd 2",
		}, name)
	}
}

// askSystem has kubeadm judge the kernel, the cgroups and the runtime.
func (q *hostInquiry) askSystem(ctx context.Context, k *Kubeadm, m machine) {
	checks, err := k.preflight(ctx, m, false, "{}")
	if err != nil {
		q.unchecked(Hosts, q.host.Name, "the kernel", err)
	}
	for _, c := range checks {
		if c.name == "SystemVerification" || c.name == "ContainerRuntimeVersion" {
			blocks := c.fatal && q.Target.Minor() >= verifiedFrom && !q.kubeadmIgnores(c.name)
			remedy := "update the host"
			if blocks {
				remedy += ", or accept it with ignore_preflight_errors=" + c.name
			}
			q.add(finding{Hosts, blocks, fmt.Sprintf("kubeadm %s says: %s", k.release.Version, c.text), remedy}, q.host.Name)
		}
	}
}

func (q *inquiry) kubeadmIgnores(check string) bool {
	return slices.ContainsFunc(q.IgnoredByKubeadm, func(name string) bool { return strings.EqualFold(name, check) || strings.EqualFold(name, "all") })
}
