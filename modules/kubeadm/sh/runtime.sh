# Follows marks.sh. kubeadm looks for the runtime's socket by itself, and gives up where it finds two.

# usual_sockets prints those that kubeadm would find. Beside cri-dockerd, containerd is Docker's and serves no kubelet.
usual_sockets() {
	for socket in /var/run/cri-dockerd.sock /var/run/containerd/containerd.sock /var/run/crio/crio.sock; do
		[ ! -e "$socket" ] || echo "unix://$socket"
	done
}

# own_socket [FILE] prints the one that the kubelet is set to use, or else the one in the file. The kubelet may be stopped, so it is not asked.
own_socket() {
	for file in /etc/default/kubelet /etc/sysconfig/kubelet /etc/systemd/system/kubelet.service.d/*.conf /etc/kubernetes/kubelet.env \
		/var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/instance-config.yaml /etc/kubernetes/kubelet-config.yaml /var/lib/kubelet/config.yaml "$@"; do
		[ -f "$file" ] || continue
		line=$(tr -d "\"'\r" <"$file" | grep -E '^[^#]*(container-runtime-endpoint[= ]|containerRuntimeEndpoint:) *(unix:|/)' | tail -n 1)
		[ -n "$line" ] || continue
		line=${line##*container-runtime-endpoint?}
		set -- ${line##*containerRuntimeEndpoint:}
		echo "unix://${1#unix://}"
		return
	done
}

# keep_socket SOCKET notes it for when kubeadm has deleted the kubelet's files, or has not written them yet.
keep_socket() {
	[ -n "$1" ] || return 0
	mkdir -p "${last_socket%/*}" && echo "containerRuntimeEndpoint: $1" >"$last_socket"
}
