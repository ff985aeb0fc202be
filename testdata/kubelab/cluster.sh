# shellcheck shell=bash
# The cluster: kubeadm init and join, a load balancer, a workload, and a saved copy to reset to.

host_names() { seq -f cp%g "${1:-3}" && seq -f worker%g "${2:-3}" && seq -f spare%g "${3:-1}"; }

create_cluster() {
	local name names
	names=$(host_names "$@")
	rm -rf "$LAB"/{hosts,host-keys,saved,recipe,admin,calls,power.log}
	mkdir -p "$LAB"/{admin/etcd,calls}
	ssh-keygen -q -t ed25519 -N '' -f "$LAB/admin/id_ed25519"
	for name in $names; do create_host "$name"; done
	write_ssh_config
	boot_all
	for name in $names; do import_images "$name"; done
	init_cluster
	for name in $names; do join_cluster "$name"; done
	await 240 nodes_take_pods # or the first that does would get them all
	install_addons
	on_admin kubectl apply -f "$HERE/workload.yaml" >/dev/null
	await_cluster
	stop_all
	mv "$LAB/hosts" "$LAB/saved"
	cluster_recipe >"$LAB/recipe"
	restore_cluster
}

nodes_take_pods() {
	on_admin kubectl get nodes -o json | jq -e 'all(.items[].spec.taints[]?; .key | startswith("node.kubernetes.io/") | not)'
}

# kubeadm keeps a Corefile that it finds.
install_addons() {
	on_admin kubectl apply -f "$HERE/corefile.yaml" >/dev/null
	on_host cp1 kubeadm init phase addon all --config /run/kubeadm.yaml >>"$LAB/kubeadm.log" 2>&1
	# `init` skipped them, and noted them as disabled. An upgrade would then leave them as they are.
	on_admin kubectl -n kube-system get configmap kubeadm-config -o json | sed 's/disabled: true/disabled: false/g' | on_admin kubectl replace -f - >/dev/null
	# Each drain that moves CoreDNS would otherwise wait up to 10 s for its next probe.
	on_admin kubectl -n kube-system patch deployment/coredns --type json \
		-p '[{"op": "add", "path": "/spec/template/spec/containers/0/readinessProbe/periodSeconds", "value": 2}]' >/dev/null
	on_admin kubectl -n kube-system rollout status deployment/coredns --timeout 4m >/dev/null
}

# Images are most of a disk and are never written to, so their big files are linked and not copied.
copy_saved_hosts() (
	cp -al "$LAB/saved" "$LAB/hosts"
	cd "$LAB/saved" || exit
	find . -type f ! \( -path './*/var/containerd/*' -size +4M ! -name '*.db' \) -print0 |
		xargs -0 cp -a --parents --remove-destination -t "$LAB/hosts"
)

restore_cluster() {
	local started
	rm -rf "$LAB"/{hosts,calls,power.log}
	mkdir "$LAB/calls"
	copy_saved_hosts
	started=$(date -u +%FT%T)
	boot_all
	await 240 kubelets_reported_since "$started"
	await_cluster
	rm -f "$LAB/dirty"
	on_admin kubectl get nodes
}

boot_all() {
	local name
	start_network
	start_balancer
	for name in $(hosts); do boot_host "$name"; done
}

reimage_host() {
	crash_host "$1"
	rm -rf "$LAB/hosts/$1"/{upper,work,var}
	create_host "$1"
	boot_host "$1"
	import_images "$1"
}

write_ssh_config() {
	local name
	for name in $(hosts); do printf 'Host %s\n  HostName %s\n' "$name" "$(host_address "$name")"; done >"$LAB/admin/ssh_config"
	printf 'Host *\n  User ops\n  IdentityFile %s\n  UserKnownHostsFile %s\n' \
		"$LAB/admin/id_ed25519" "$LAB/admin/known_hosts" >>"$LAB/admin/ssh_config"
}

start_balancer() {
	local name
	{
		printf 'defaults\n mode tcp\n timeout connect 2s\n timeout client 1h\n timeout server 1h\n option redispatch 1\n'
		printf 'listen api\n bind %s:6443\n option httpchk GET /readyz\n' $NET.1
		for name in $(hosts | grep -v worker); do
			printf ' server %s %s:6443 check check-ssl verify none inter 1s fall 2 rise 1 on-marked-down shutdown-sessions\n' \
				"$name" "$(host_address "$name")"
		done
	} >"$LAB/haproxy.cfg"
	ip netns exec $ADMIN haproxy -D -q -f "$LAB/haproxy.cfg" -p "$LAB/haproxy.pid"
}

import_images() {
	local pattern='*'
	[[ $1 = worker* ]] && pattern='common-*'
	on_host "$1" sh -ec "for image in /srv/images/$pattern; do ctr -n k8s.io images import \$image; done" >/dev/null
}

init_cluster() {
	sed "s/@VERSION@/$FROM_VERSION/; s/@ETCD@/$ETCD_VERSION/; s/@NET@/$NET/; ${KUBELAB_FROM:+/^etcd:/,/imageTag/d}" "$HERE/kubeadm.yaml" |
		on_host cp1 sh -c 'cat >/run/kubeadm.yaml'
	on_host cp1 kubeadm init --config /run/kubeadm.yaml --upload-certs >"$LAB/kubeadm.log" 2>&1
	on_host cp1 cat /etc/kubernetes/admin.conf >"$LAB/admin/kubeconfig"
	cp "$LAB"/hosts/cp1/upper/etc/kubernetes/pki/etcd/{ca.crt,healthcheck-client.*} "$LAB/admin/etcd"
}

join_cluster() {
	local role=()
	case $1 in
	cp1 | spare*) return ;;
	cp*) role=(--control-plane --certificate-key "$(grep -A1 'Using certificate key' "$LAB/kubeadm.log" | tail -1)") ;;
	esac
	# shellcheck disable=SC2046 # the printed command is meant to be split
	on_host "$1" $(on_host cp1 kubeadm token create --print-join-command) "${role[@]}" \
		--ignore-preflight-errors=SystemVerification >>"$LAB/kubeadm.log" 2>&1
}

kubelets_reported_since() {
	on_admin kubectl --request-timeout 3s get nodes -o json |
		jq -e --arg t "$1" '.items | length > 0 and all(.status.conditions[] | select(.type == "Ready") | .lastHeartbeatTime >= $t)'
}

await_cluster() {
	await 240 no_cluster_faults || die "the cluster did not come up: $(cluster_faults)"
}
