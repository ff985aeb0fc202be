# shellcheck shell=bash
# Reshapes the running cluster as Kubespray builds one by default. The saved cluster stays as it is, so `reset` undoes this.

ETCD_CERTS=/etc/ssl/etcd/ssl

is_kubespray() { [ -e "$LAB/hosts/cp1/kubespray" ]; }

become_kubespray() {
	local started
	! is_kubespray || die "the cluster has that shape already"
	no_cluster_faults || die "the cluster is not healthy: run 'kubelab reset'"
	touch "$LAB/dirty" "$LAB/hosts/cp1/kubespray"
	publish_kubespray_setup
	each_host '' move_binaries
	each_host ^cp prepare_control_plane
	each_host ^worker start_local_proxy
	each_host ^cp switch_control_plane
	await 120 api_servers_use_all_members
	started=$(date -u +%FT%T)
	each_host '^cp\|^worker' switch_kubelet
	await 120 on_admin kubectl -n kube-system delete pods -l k8s-app=kube-proxy
	await 240 kubelets_reported_since "$started"
	await 120 on_admin kubectl -n kube-system rollout status daemonset/kube-proxy --timeout 1m
	await 120 static_pods_are_mirrored
	await_cluster
}

# each_host PATTERN FUNCTION runs the function for the matching hosts, all at once.
each_host() {
	local name job jobs=()
	for name in $(hosts | grep "$1"); do
		"$2" "$name" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job" || die "$2 failed"; done
}

# put HOST PATH [MODE] writes standard input there.
put() {
	# shellcheck disable=SC2016 # expanded on the host
	on_host "$1" sh -ec 'mkdir -p "${1%/*}" && cat >"$1" && chmod "$2" "$1"' - "$2" "${3:-644}"
}

# each_member FORMAT joins the control planes with commas. %1 stands for the number, and %2 for the address.
each_member() {
	local name text
	for name in $(hosts | grep ^cp); do
		text=${1//%1/${name#cp}}
		echo "${text//%2/$(host_address "$name")}"
	done | paste -sd,
}

# Without a load balancer, Kubespray's endpoint is the first control plane.
cluster_configuration() {
	cat <<-TEXT
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: v$FROM_VERSION
		controlPlaneEndpoint: "$(host_address cp1):6443"
		certificatesDir: /etc/kubernetes/ssl
		apiServer: {certSANs: [localhost, 127.0.0.1, $NET.1, $(each_member %2)]}
		etcd:
		  external:
		    endpoints: [$(each_member '"https://%2:2379"')]
		    caFile: $ETCD_CERTS/ca.pem
		    certFile: $ETCD_CERTS/node-cp1.pem
		    keyFile: $ETCD_CERTS/node-cp1-key.pem
	TEXT
}

publish_kubespray_setup() {
	on_admin kubectl -n kube-system patch configmap kubeadm-config -p "$(cluster_configuration | jq -Rs '{data: {ClusterConfiguration: .}}')" >/dev/null
	replace_server kube-public cluster-info "$(host_address cp1)"
	replace_server kube-system kube-proxy 127.0.0.1
}

replace_server() {
	on_admin kubectl -n "$1" get configmap "$2" -o json | sed "s,https://$NET.1:,https://$3:," | on_admin kubectl replace -f - >/dev/null
}

# The programs belong to no package, and sudo has the secure_path of RHEL, which lacks their folder.
move_binaries() {
	on_host "$1" sh -ec 'cp /usr/bin/kubeadm /usr/bin/kubelet /usr/local/bin
		dpkg --force-hold --purge kubeadm kubelet kubectl >/dev/null
		sed -i s,/usr/bin/kubelet,/usr/local/bin/kubelet, /etc/systemd/system/kubelet.service
		systemctl daemon-reload'
	echo 'Defaults secure_path=/sbin:/bin:/usr/sbin:/usr/bin' | put "$1" /etc/sudoers.d/path 440
}

# The member keeps its data and its certificates, under Kubespray's names.
prepare_control_plane() {
	local name=$1 address
	address=$(host_address "$name")
	put "$name" /usr/local/bin/etcd 755 <"$CACHE/etcd-$ETCD_VERSION/etcd"
	put "$name" /etc/etcd.env 640 <<-TEXT
		ETCD_NAME=etcd${name#cp}
		ETCD_DATA_DIR=/var/lib/etcd
		ETCD_INITIAL_CLUSTER=$(each_member 'etcd%1=https://%2:2380')
		ETCD_INITIAL_CLUSTER_STATE=existing
		ETCD_LISTEN_CLIENT_URLS=https://$address:2379,https://127.0.0.1:2379
		ETCD_ADVERTISE_CLIENT_URLS=https://$address:2379
		ETCD_LISTEN_PEER_URLS=https://$address:2380
		ETCD_INITIAL_ADVERTISE_PEER_URLS=https://$address:2380
		$(for side in ETCD ETCD_PEER; do
			printf '%s\n' "${side}_CLIENT_CERT_AUTH=true" "${side}_TRUSTED_CA_FILE=$ETCD_CERTS/ca.pem" \
				"${side}_CERT_FILE=$ETCD_CERTS/member-$name.pem" "${side}_KEY_FILE=$ETCD_CERTS/member-$name-key.pem"
		done)
	TEXT
	put "$name" /etc/systemd/system/etcd.service <<-TEXT
		[Unit]
		StartLimitIntervalSec=0
		[Service]
		Type=notify
		EnvironmentFile=/etc/etcd.env
		ExecStart=/usr/local/bin/etcd
		Restart=always
		RestartSec=1
		TimeoutStartSec=90
		[Install]
		WantedBy=multi-user.target
	TEXT
	printf '%s\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n' "$(cluster_configuration)" | put "$name" /etc/kubernetes/kubeadm-config.yaml
	on_host "$name" sh -es $ETCD_CERTS "$name" <<-'TEXT'
		cd /etc/kubernetes/pki
		mkdir -p "$1"
		for pair in etcd/ca:ca "etcd/peer:member-$2" apiserver-etcd-client:node-cp1; do
			cp "${pair%:*}.crt" "$1/${pair#*:}.pem"
			cp "${pair%:*}.key" "$1/${pair#*:}-key.pem"
		done
	TEXT
}

switch_control_plane() {
	on_host "$1" sh -es >>"$LAB/kubeadm.log" 2>&1 <<-'TEXT'
		cd /etc/kubernetes
		rm manifests/etcd.yaml
		systemctl stop kubelet
		for name in etcd kube-apiserver; do
			for id in $(ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.container.name\"==$name"); do
				ctr -n k8s.io tasks kill -s KILL "$id" || true # one of an earlier boot has no task
			done
		done
		while pgrep -x etcd; do sleep 0.2; done
		systemctl enable --now etcd
		mv pki ssl
		ln -s ssl pki
		rm -r ssl/etcd ssl/apiserver-etcd-client.* ssl/apiserver.*
		kubeadm init phase certs apiserver --config kubeadm-config.yaml
		kubeadm init phase control-plane all --config kubeadm-config.yaml
		systemctl start kubelet
	TEXT
}

api_servers_use_all_members() {
	local name
	for name in $(hosts | grep ^cp); do
		on_admin kubectl --request-timeout 3s --server "https://$(host_address "$name"):6443" --tls-server-name localhost get --raw /readyz || return
	done
}

# No image has HAProxy, so the pod runs the admin host's from a folder.
start_local_proxy() {
	local dir name
	dir=$(mktemp -d)
	cp --parents "$(command -v haproxy)" "$dir"
	cp -L --parents /lib*/ld-linux*.so.* "$dir"
	add_libraries "$dir" "$(command -v haproxy)"
	{
		printf 'global\n maxconn 256\n nbthread 1\ndefaults\n mode tcp\n timeout connect 1s\n timeout client 10m\n timeout server 10m\n option redispatch 1\n'
		printf 'listen api\n bind 127.0.0.1:6443\n option httpchk GET /readyz\n'
		for name in $(hosts | grep ^cp); do
			printf ' server %s %s:6443 check check-ssl verify none inter 2s fall 2 rise 1 on-marked-down shutdown-sessions\n' "$name" "$(host_address "$name")"
		done
	} >"$dir/haproxy.cfg"
	tar -C "$dir" -c . | on_host "$1" sh -c 'mkdir /opt/proxy && tar -C /opt/proxy -x'
	rm -r "$dir"
	put "$1" /etc/kubernetes/manifests/haproxy.yml <<-TEXT
		apiVersion: v1
		kind: Pod
		metadata: {name: haproxy, namespace: kube-system}
		spec:
		  hostNetwork: true
		  priorityClassName: system-node-critical
		  volumes: [{name: root, hostPath: {path: /opt/proxy}}]
		  containers:
		  - name: haproxy
		    image: kubelab.test/busybox:1
		    command: [/bin/busybox, sh, -c, "trap exit TERM; /bin/busybox chroot /proxy $(command -v haproxy) -db -f /haproxy.cfg & wait"]
		    volumeMounts: [{name: root, mountPath: /proxy}]
	TEXT
}

# Kubespray's unit reads none of the files that kubeadm writes for the kubelet.
switch_kubelet() {
	local server=localhost
	[[ $1 = worker* ]] || server=127.0.0.1
	put "$1" /etc/kubernetes/kubelet.env <<-TEXT
		KUBELET_ADDRESS="--node-ip=$(host_address "$1")"
		KUBELET_HOSTNAME="--hostname-override=$1"
	TEXT
	on_host "$1" sh -es $server <<-'TEXT'
		cd /etc/kubernetes
		[ -L pki ] || { mv pki ssl && ln -s ssl pki; }
		sed -i "s,server: .*,server: https://$1:6443," ./*.conf
		grep -v ^containerRuntimeEndpoint /var/lib/kubelet/config.yaml >kubelet-config.yaml
		echo 'containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock' >>kubelet-config.yaml
		sed -i 's,/var/lib/kubelet/kubeadm-flags.env,/etc/kubernetes/kubelet.env,; s,/var/lib/kubelet/config.yaml,/etc/kubernetes/kubelet-config.yaml,
			s,\$KUBELET_KUBEADM_ARGS,$KUBELET_ADDRESS $KUBELET_HOSTNAME,' /etc/systemd/system/kubelet.service
		systemctl daemon-reload
		systemctl restart kubelet
	TEXT
}

# The kubelet removes etcd's mirror pod and adds the proxy's in its own time.
static_pods_are_mirrored() {
	local pods
	pods=$(on_admin kubectl -n kube-system get pods -o name) || return
	[[ $pods != *pod/etcd-* ]] && [ "$(grep -c pod/haproxy- <<<"$pods")" = "$(hosts | grep -c ^worker)" ]
}
