# Looks out of the probe pod, whose image has no program to do so. Takes ORCHD_CONTAINER, ORCHD_PEERS (DNS pods on
# other nodes) and ORCHD_SKIP (the paths that are not worth waiting for).
# Prints PATH=ok or PATH=why not, and nothing where it cannot tell.

process=$(grep -ls "$ORCHD_CONTAINER" /proc/[0-9]*/cgroup | while read -r file; do
	# A runtime's monitor may share the cgroup's name, but not the pod's network.
	[ "$(readlink "${file%/*}/ns/net")" = "$(readlink /proc/self/ns/net)" ] || echo "${file%/*}"
done | head -n 1)
[ -n "$process" ] || exit 0

# Tcp's tenth counter is InSegs.
sed -n 's/^Tcp: [0-9]/&/p' "$process/net/snmp" | { read -r _ _ _ _ _ _ _ _ _ _ segments _ && echo "segments=$segments"; }

can_dial && command -v nsenter >/dev/null || exit 0
enter="nsenter --net=$process/ns/net"
$enter true || exit 0
wanted() { case "|$ORCHD_SKIP|" in *"|$1|"*) return 1 ;; esac; }
variable() { tr '\0' '\n' <"$process/environ" | sed -n "s/^$1=//p"; }

if [ -n "$ORCHD_PEERS" ] && wanted peers; then
	result="cannot reach pods on other nodes ($ORCHD_PEERS)"
	for peer in $ORCHD_PEERS; do
		if connects "$peer" 53; then result=ok && break; fi
	done
	echo "peers=$result"
fi

address=$(variable KUBERNETES_SERVICE_HOST) port=$(variable KUBERNETES_SERVICE_PORT)
if [ -n "$address" ] && wanted service; then
	if connects "$address" "$port"; then
		echo service=ok
	else
		echo "service=cannot reach the Service kubernetes at $address:$port"
	fi
fi

wanted dns || exit 0
servers=$(name_servers "$process/root/etc/resolv.conf")
domain=$(sed -n 's/^search  *\([^ ]*\).*/\1/p' "$process/root/etc/resolv.conf")
for server in $servers; do
	if resolves "$server" "kubernetes.$domain"; then
		echo dns=ok
		exit 0
	fi
done
echo "dns=has no DNS: its server ($(echo ${servers:-none})) does not resolve kubernetes.$domain"
