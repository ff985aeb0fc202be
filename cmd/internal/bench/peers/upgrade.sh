# The steps of Kubernetes' guide to upgrading kubeadm clusters. Takes the SSH config, the version, and the nodes, control planes first.
set -e
config=$1 version=$2
shift 2
on() { ssh -F "$config" -o ControlMaster=auto -o ControlPath="$PWD/%h" -o ControlPersist=60 "$node" "sudo sh -ec '$1'"; }
install() { on "apt-mark unhold $*; apt-get update; apt-get install -y $(printf "%s=$version-\\\\* " "$@"); apt-mark hold $*"; }
# With a control plane restarting behind the balancer, any call may fail.
again() { "$@" || { sleep 2 && "$@"; } || { sleep 10 && "$@"; }; }

upgrade="kubeadm upgrade plan v$version; kubeadm upgrade apply --yes v$version"
for node; do
	install kubeadm
	on "$upgrade"
	upgrade="kubeadm upgrade node"
	again kubectl drain "$node" --ignore-daemonsets
	install kubelet kubectl
	on "systemctl daemon-reload; systemctl restart kubelet"
	again kubectl wait "node/$node" --for "jsonpath={.status.nodeInfo.kubeletVersion}=v$version" --timeout 5m
	again kubectl uncordon "$node"
done
