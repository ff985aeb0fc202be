# shellcheck shell=bash
# Hosts and their network: create, boot, reboot, crash and stop.

runc() { command runc --root "$LAB/runc" "$@"; }
hosts() { ls "$LAB/hosts" 2>/dev/null; }
on_host() { runc exec "$@"; }

on_admin() (exec_on_admin "$@")

exec_on_admin() {
	exec nsenter --net=/run/netns/$ADMIN env PATH="$CACHE/$TO_VERSION/bin:$PATH" KUBECONFIG="$LAB/admin/kubeconfig" \
		ETCDCTL_CACERT="$LAB/admin/etcd/ca.crt" ETCDCTL_CERT="$LAB/admin/etcd/healthcheck-client.crt" \
		ETCDCTL_KEY="$LAB/admin/etcd/healthcheck-client.key" NO_PROXY='*' no_proxy='*' "$@"
}

host_number() {
	case $1 in
	cp*) echo $((10 + ${1#cp})) ;;
	worker*) echo $((20 + ${1#worker})) ;;
	spare*) echo $((200 + ${1#spare})) ;;
	esac
}
host_address() { echo "$NET.$(host_number "$1")"; }

# await SECONDS COMMAND... retries the command until it succeeds.
await() {
	local deadline=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || { echo "kubelab: timed out waiting for: $*" >&2 && return 1; }
		sleep 0.3
	done
}

start_network() {
	ip netns add $ADMIN
	ip -n $ADMIN link set lo up
	ip -n $ADMIN link add br0 address 02:00:0a:4d:00:01 type bridge
	ip -n $ADMIN address add $NET.1/24 dev br0
	ip -n $ADMIN link set br0 up
}

create_host() {
	local name=$1 dir=$LAB/hosts/$1 etc=$LAB/hosts/$1/upper/etc keys=$LAB/host-keys/$1
	mkdir -p "$dir"/{work,rootfs,var/{containerd,kubelet}} "$etc"/{ssh/keys,cni/net.d,default}
	if [ ! -d "$keys" ]; then
		mkdir -p "$keys/etc/ssh"
		ssh-keygen -A -f "$keys" >/dev/null
		echo "$(host_address "$name") $(cut -d' ' -f1,2 "$keys/etc/ssh/ssh_host_ed25519_key.pub")" >>"$LAB/admin/known_hosts"
	fi
	cp -p "$keys"/etc/ssh/* "$etc/ssh"
	cp "$LAB/admin/id_ed25519.pub" "$etc/ssh/keys/ops"
	echo "$name" >"$etc/hostname"
	printf '127.0.0.1 localhost\n%s %s\n' "$(host_address "$name")" "$name" >"$etc/hosts"
	jq -n --arg subnet "10.78.$(host_number "$name").0/24" '{cniVersion: "0.4.0", name: "pods", plugins: [
		{type: "bridge", bridge: "cni0", isDefaultGateway: true, ipam: {type: "host-local", dataDir: "/run/cni", subnet: $subnet}}
	]}' >"$etc/cni/net.d/10-pods.conflist"
}

# The container gets the caller's capabilities, less those that could harm the shared kernel.
write_bundle() {
	local name=$1 dir=$LAB/hosts/$1 caps
	caps=$(setpriv --dump | sed -n 's/^Capability bounding set: //p' | tr , '\n' |
		grep -vxE 'sys_(time|module|rawio)|syslog|cap_.*|[0-9]+' | jq -R '"CAP_" + ascii_upcase' | jq -s .)
	jq -n --arg name "$name" --arg dir "$dir" --arg images "$CACHE/images" --arg calls "$LAB/calls" --argjson caps "$caps" '
	def bind($from; $to): {destination: $to, type: "bind", source: $from, options: ["rbind"]};
	def fs($type; $to; $options): {destination: $to, type: $type, source: $type, options: $options};
	{
		ociVersion: "1.0.2", hostname: $name, root: {path: "rootfs"},
		process: {
			args: ["/usr/local/sbin/kubelab-init"], cwd: "/", user: {uid: 0, gid: 0},
			env: ["container=runc", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"],
			capabilities: {bounding: $caps, effective: $caps, permitted: $caps}
		},
		mounts: [
			fs("proc"; "/proc"; []), fs("sysfs"; "/sys"; ["ro"]), fs("cgroup"; "/sys/fs/cgroup"; ["rw"]),
			fs("tmpfs"; "/dev"; ["mode=755"]), fs("devpts"; "/dev/pts"; ["newinstance", "ptmxmode=0666", "gid=5"]),
			fs("tmpfs"; "/dev/shm"; []), fs("tmpfs"; "/run"; ["mode=755"]), fs("tmpfs"; "/tmp"; ["mode=1777"]),
			bind($dir + "/var/containerd"; "/var/lib/containerd"), bind($dir + "/var/kubelet"; "/var/lib/kubelet"),
			bind($images; "/srv/images"), bind($calls; "/srv/calls")
		],
		linux: {
			# A busy build must not starve etcd.
			cgroupsPath: ("kubelab-" + $name), resources: {cpu: {shares: 16384}},
			namespaces: ([("pid", "mount", "uts", "ipc", "cgroup") | {type: .}]
				+ [{type: "network", path: ("/run/netns/kubelab-" + $name)}])
		}
	}' >"$dir/config.json"
}

plug_host() {
	local name=$1 ns=kubelab-$1
	ip netns add "$ns"
	ip -n $ADMIN link add "$name" type veth peer name eth0 netns "$ns" \
		address "$(printf '02:00:0a:4d:00:%02x' "$(host_number "$name")")"
	ip -n $ADMIN link set "$name" master br0 up
	ip -n "$ns" link set lo up
	ip -n "$ns" link set eth0 up
	ip -n "$ns" address add "$(host_address "$name")/24" dev eth0
	ip -n "$ns" route add default via $NET.1
	ip netns exec "$ns" sysctl -qw net.ipv4.ip_forward=1
}

unplug_host() {
	ip -n $ADMIN link del "$1" 2>/dev/null || true
	ip netns del "kubelab-$1" 2>/dev/null || true
}

# reboot(2) in a PID namespace ends its init with SIGHUP (status 129); anything else is power-off.
supervise_host() {
	local name=$1 dir=$LAB/hosts/$1 status=129
	mount -t overlay overlay -o "lowerdir=$CACHE/rootfs,upperdir=$dir/upper,workdir=$dir/work" "$dir/rootfs"
	write_bundle "$name"
	while [ $status = 129 ]; do
		plug_host "$name"
		status=0
		runc run --bundle "$dir" "$name" || status=$?
		unplug_host "$name"
		echo "$(date +%s.%N) $name exit $status" >>"$LAB/power.log"
		sleep "$(cat "$dir/firmware-seconds" 2>/dev/null || echo 0)"
	done
	umount -l "$dir/rootfs"
}

boot_host() {
	setsid -f flock -n "$LAB/hosts/$1/power" "$0" supervise "$1" </dev/null >>"$LAB/hosts/$1/console.log" 2>&1
	await 60 on_host "$1" systemctl is-active ssh containerd
}

# A host that is dark in a reboot has nothing to kill yet, so this may take several tries.
kill_host() {
	runc kill "$1" KILL || true
	flock -w 1 "$LAB/hosts/$1/power" true
}

crash_host() {
	unplug_host "$1"
	await 60 kill_host "$1"
	# A supervisor that was itself killed leaves these behind.
	runc delete --force "$1" 2>/dev/null || true
	umount -l "$LAB/hosts/$1/rootfs" 2>/dev/null || true
}

stop_all() {
	local name netns
	for name in $(hosts); do crash_host "$name"; done
	rm -rf "$LAB/runc"
	if [ -e "/run/netns/$ADMIN" ]; then
		ip netns pids $ADMIN | grep -xFf "$LAB/haproxy.pid" 2>/dev/null | xargs -r kill || true
	fi
	# Those of a lab that was killed may be left too.
	for netns in /run/netns/kubelab-*; do
		[ ! -e "$netns" ] || ip netns del "${netns##*/}"
	done
}
