# print_manifests FOLDER prints a line for each manifest there that is kubeadm's to write.
print_manifests() {
	for name in kube-apiserver kube-controller-manager kube-scheduler etcd; do
		if [ -f "$1/$name.yaml" ]; then
			echo "$name $(base64 <"$1/$name.yaml" | tr -d '\n')"
		fi
	done
}

present() { print_manifests /etc/kubernetes/manifests; }

# rehearsed has kubeadm write the manifests into a scratch folder, from the configuration on standard input.
# `kubeadm upgrade diff` would not do: it knows neither patches nor etcd.
# Up to 1.31, each call makes a folder of its own in tmp there.
rehearsed() {
	scratch=$(mktemp -d) || return
	export KUBEADM_INIT_DRYRUN_DIR="$scratch"
	cat >"$scratch/config" &&
		kubeadm init phase control-plane all --dry-run --config "$scratch/config" >/dev/null &&
		kubeadm init phase etcd local --dry-run --config "$scratch/config" >/dev/null &&
		for folder in "$scratch" "$scratch"/tmp/kubeadm-init-dryrun*; do print_manifests "$folder"; done
	status=$?
	rm -rf "$scratch"
	return "$status"
}
