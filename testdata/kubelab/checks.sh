# shellcheck shell=bash
# What the lab needs of this machine, and whether the cluster is healthy.

require_root() {
	[ "$(id -u)" = 0 ] || die "root is needed, to make namespaces, mounts and cgroups"
}

# Names everything that is missing, not just the first.
require_machine() {
	local missing=()
	[ "$(id -u)" = 0 ] || missing+=("root, to make namespaces, mounts and cgroups")
	grep -qsx VERSION_CODENAME=bookworm /etc/os-release || missing+=("Debian 12, whose packages the hosts are built from")
	command -v go >/dev/null || missing+=("Go on the PATH, to build etcd")
	command -v micromamba >/dev/null || missing+=("micromamba on the PATH, to fetch Kubernetes from conda-forge")
	grep -qsE '^\S+ /sys/fs/cgroup\S* cgroup2? rw' /proc/mounts || missing+=("cgroups, mounted writable under /sys/fs/cgroup")
	((${#missing[@]} == 0)) || die "this machine lacks:$(printf '\n  %s' "${missing[@]}")"
}

require_running() {
	require_root
	ip -n $ADMIN link show br0 >/dev/null 2>&1 || die "the lab in $LAB is not running: run 'kubelab ensure'"
}

require_host() {
	require_running
	hosts | grep -qxF -- "$1" || die "there is no host '$1'; there are: $(hosts | xargs)"
}

host_state() {
	if flock -n "$LAB/hosts/$1/power" true; then
		echo off
	elif ! ip -n $ADMIN link show "$1" 2>/dev/null | grep 'master br0' >/dev/null; then
		echo unplugged
	elif on_host "$1" systemctl -q is-active ssh 2>/dev/null; then
		echo up
	else
		echo booting
	fi
}

# Prints a line for each thing that `up` would not have left so.
cluster_faults() {
	local objects name
	for name in $(hosts | grep ^cp); do
		on_admin kubectl --request-timeout 10s --server "https://$(host_address "$name"):6443" get --raw /readyz >/dev/null 2>&1 ||
			echo "the API server on $name is not ready"
	done
	if ! objects=$(on_admin kubectl --request-timeout 10s get nodes,pods,pdb -A -o json 2>/dev/null); then
		echo "the API does not answer"
		return
	fi
	jq -r --arg hosts "$(hosts | grep -v ^spare)" '
	def ready: any(.status.conditions[]?; .type == "Ready" and .status == "True");
	(($hosts | split("\n")) - [.items[] | select(.kind == "Node").metadata.name] | .[] | "\(.) is not a Node"),
	(.items[] | "\(.kind) \(.metadata.name)" as $it |
		(select(.kind != "PodDisruptionBudget" and (ready | not)) | "\($it) is not ready"),
		(select(.spec.unschedulable) | "\($it) is cordoned"),
		(select(.status.disruptionsAllowed == 0) | "\($it) allows no disruption"))' <<<"$objects"
	call_faults
}

call_faults() {
	local name began outcome
	for name in $(hosts | grep -v ^spare); do
		read -r began outcome < <(tail -n1 "$LAB/calls/$name" 2>/dev/null) || began=0
		if ((began / 1000 < EPOCHSECONDS - 10)); then
			echo "the client on $name is not calling web"
		elif [ "$outcome" != ok ]; then
			echo "the client on $name cannot call web: $outcome"
		fi
	done
}

# The calls cost next to nothing to look at, and are the last thing to work.
no_cluster_faults() { [ -z "$(call_faults)" ] && [ -z "$(cluster_faults)" ]; }

show_status() {
	local name state faults healthy=true
	require_running
	for name in $(hosts); do
		state=$(host_state "$name")
		printf '%-8s %-12s %s\n' "$name" "$(host_address "$name")" "$state"
		[ "$state" = up ] || healthy=false
	done
	faults=$(cluster_faults)
	[ -z "$faults" ] || { echo "$faults" && healthy=false; }
	$healthy || die "the cluster is not healthy: wait, mend it, or run 'kubelab reset'"
}
