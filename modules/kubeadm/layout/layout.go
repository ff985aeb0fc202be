// Package layout says where kubeadm puts things, and what it calls them. It imports nothing of orchd's, so any package may ask it.
package layout

import (
	"path"
	"slices"
	"strings"
)

// The folders and files on a host.
const (
	ConfigDir         = "/etc/kubernetes"
	AdminKubeconfig   = ConfigDir + "/admin.conf"
	KubeletKubeconfig = ConfigDir + "/kubelet.conf"
	ManifestDir       = ConfigDir + "/manifests"
	EtcdManifest      = ManifestDir + "/" + Etcd + ".yaml"
	APIServerManifest = ManifestDir + "/" + APIServer + ".yaml"
	PKIDir            = ConfigDir + "/pki"
	CA                = PKIDir + "/ca.crt"
	EtcdCA            = PKIDir + "/etcd/ca.crt"
	EtcdDataDir       = "/var/lib/etcd"
	KubeletConfig     = "/var/lib/kubelet/config.yaml"
	KubeletFlags      = "/var/lib/kubelet/kubeadm-flags.env"
	// KubeletInstanceConfig is where newer versions keep the runtime's socket.
	KubeletInstanceConfig = "/var/lib/kubelet/instance-config.yaml"
)

// SearchPath begins a script that calls kubeadm, the kubelet or crictl. Kubespray and Flatcar put them, and RHEL
// the tools that kubeadm calls, in folders that sudo's secure_path or a bare login may lack.
const SearchPath = "export PATH=\"$PATH:/usr/local/sbin:/usr/local/bin:/opt/bin:/snap/bin:/usr/sbin:/sbin\"\n"

// The static pods of a control plane. Each has a manifest of its name.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// Manifest returns the path of a static pod's.
func Manifest(pod string) string { return ManifestDir + "/" + pod + ".yaml" }

// The ports on which they listen by default.
const (
	APIServerPort         = "6443"
	ControllerManagerPort = "10257"
	SchedulerPort         = "10259"
)

// What kubeadm leaves in the cluster.
const (
	ControlPlaneLabel = "node-role.kubernetes.io/control-plane"
	// EndpointAnnotation holds an API server's own address, on its pod.
	EndpointAnnotation   = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"
	ClusterInfoConfigMap = "cluster-info"
	KubeadmConfigMap     = "kubeadm-config"
	KubeletConfigMap     = "kubelet-config"
)

// controlPlaneUnits are the kubelet, the container runtimes, and etcd and the API server where systemd runs them.
var controlPlaneUnits = []string{"kubelet", "containerd", "crio", "cri-o", "docker", "cri-docker", "cri-dockerd", Etcd, "etcd-member", "etcd-server", APIServer}

// CarriesControlPlane reports whether an etcd member or an API server may go down with a systemd unit.
func CarriesControlPlane(unit string) bool {
	name, _, _ := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(unit, ".service"), ".socket"), "@")
	return slices.Contains(controlPlaneUnits, name) || unit == "kubepods.slice"
}

// Overlaps reports whether an absolute path is the folder, lies in it or holds it. It follows no link.
func Overlaps(name, folder string) bool {
	name, folder = strings.TrimSuffix(path.Clean(name), "/")+"/", folder+"/"
	return strings.HasPrefix(name, folder) || strings.HasPrefix(folder, name)
}
