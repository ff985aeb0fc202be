# usage: roll.sh SSH_CONFIG NODE...
# The least that rolls a cluster, and runs CHANGE on each drained node if that is set. It checks nothing first, and knows nothing of etcd.
set -eu
config=$1
shift

poll() {
	for _ in $(seq 900); do
		if "$@"; then return; fi
		sleep 0.2
	done
	return 1
}

look() {
	kubectl --request-timeout 2s get node "$node" -o \
		'jsonpath={.status.nodeInfo.bootID} {.status.conditions[?(@.type=="Ready")].status} {.status.addresses[0].address}'
}

back() {
	now=$(look) && set -- $now && [ "$1" != "${before%% *}" ] && [ "$2" = True ]
}

for node in "$@"; do
	poll kubectl drain "$node" --ignore-daemonsets
	[ -z "${CHANGE-}" ] || ssh -F "$config" "$node" "sudo sh -ec '$CHANGE'"
	before=$(poll look)
	ssh -F "$config" "$node" sudo systemctl reboot || [ $? = 255 ]
	poll back
	case $node in
	cp*) poll kubectl --request-timeout 2s --server "https://${before##* }:6443" get --raw /readyz ;;
	*) poll kubectl --request-timeout 2s get --raw /readyz ;;
	esac
	poll kubectl uncordon "$node"
done
