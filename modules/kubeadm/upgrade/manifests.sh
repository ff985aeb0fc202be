# print_manifests FOLDER prints a line for each manifest there that is kubeadm's to write.
print_manifests() {
	for name in kube-apiserver kube-controller-manager kube-scheduler etcd; do
		if [ -f "$1/$name.yaml" ]; then
			echo "$name $(base64 <"$1/$name.yaml" | tr -d '\n')"
		fi
	done
}

present() { print_manifests /etc/kubernetes/manifests; }

# dry_run PHASE... takes ORCHD_PKI. With an external CA, `kubeadm init` insists on files that only a first control plane has.
# So it is shown no certificates then, and what it would have made of that CA is put in afterwards: the controller manager signs nothing.
dry_run() {
	set -- kubeadm init phase "$@" --dry-run --config "$scratch/config"
	if [ ! -f "$ORCHD_PKI/ca.crt" ] || [ -f "$ORCHD_PKI/ca.key" ]; then
		"$@" >/dev/null
		return
	fi
	unshare --mount sh -c 'mount -t tmpfs none "$ORCHD_PKI" && exec "$@"' sh "$@" >/dev/null &&
		find "$scratch" -name kube-controller-manager.yaml -exec sed -i -E 's/(--cluster-signing-(cert|key)-file=).*\/ca\.(crt|key)$/\1/' {} +
}

# rehearsed has kubeadm write the manifests into a scratch folder, from the configuration on standard input.
# `kubeadm upgrade diff` would not do: it knows neither patches nor etcd.
# Up to 1.31, each call makes a folder of its own in tmp there.
rehearsed() {
	scratch=$(mktemp -d) || return
	export KUBEADM_INIT_DRYRUN_DIR="$scratch"
	cat >"$scratch/config" &&
		dry_run control-plane all && dry_run etcd local &&
		for folder in "$scratch" "$scratch"/tmp/kubeadm-init-dryrun*; do print_manifests "$folder"; done
	status=$?
	rm -rf "$scratch"
	return "$status"
}
