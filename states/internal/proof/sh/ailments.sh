# Takes ORCHD_HEALTHZ, ORCHD_RUNTIME, ORCHD_RESOLV_CONF, ORCHD_CLUSTER_DNS and ORCHD_DOMAIN, any of which may be empty,
# and ORCHD_SKIP, the keys that are not worth waiting for. Prints ailment=KEY|TEXT.

ail() { echo "ailment=$1|$2"; }
wanted() { case "|$ORCHD_SKIP|" in *"|$1|"*) return 1 ;; esac; }

kubelet_health() {
	if command -v curl >/dev/null; then
		curl -q -gsS -m 5 --noproxy '*' "http://$ORCHD_HEALTHZ/healthz" 2>&1
	elif can_dial; then
		timeout 5 bash -c 'exec 3<>"/dev/tcp/${1%:*}/${1##*:}" && printf "GET /healthz HTTP/1.0\r\n\r\n" >&3 && tail -n 1 <&3' get "$ORCHD_HEALTHZ" 2>&1
	else
		echo ok
	fi
}
if [ -n "$ORCHD_HEALTHZ" ] && reply=$(kubelet_health | tr '\n' ' ') && [ "${reply% }" != ok ]; then
	ail kubelet-healthz "the kubelet does not answer at $ORCHD_HEALTHZ: ${reply% }"
fi

runtime_health() {
	if command -v crictl >/dev/null; then
		crictl --timeout 5s --runtime-endpoint "unix://$ORCHD_RUNTIME" version
	elif [ "${ORCHD_RUNTIME##*/}" = containerd.sock ] && command -v ctr >/dev/null; then
		plugins=$(ctr --address "$ORCHD_RUNTIME" --connect-timeout 5s --timeout 5s plugins ls) || return
		echo "$plugins" | grep -q '^io\.containerd\.grpc\.v1  *cri .* ok *$' || ! echo "its cri plugin is disabled, or has failed"
	else
		[ -S "$ORCHD_RUNTIME" ] || ! echo "there is no such socket"
	fi
}
if [ -n "$ORCHD_RUNTIME" ] && ! reply=$(runtime_health 2>&1); then
	ail runtime "the container runtime does not answer at $ORCHD_RUNTIME: $(echo "$reply" | tail -n 1)"
fi

# A network plugin may turn forwarding on by itself, but only until the files are next applied.
setting=$(/lib/systemd/systemd-sysctl --cat-config 2>/dev/null | awk '
	/^# \// { file = $2 }
	/^[ \t]*-?net[.\/]ipv4[.\/](ip_forward|conf[.\/]all[.\/]forwarding)[ \t]*=/ { off = /=[ \t]*0/ ? file : "" }
	END { print off }')
[ -z "$setting" ] || ail forwarding-setting "$setting sets net.ipv4.ip_forward to 0, which cuts pods off whenever it is applied"

# check_resolver KEY FILE WHAT
check_resolver() {
	servers=$(name_servers "$2")
	[ -n "$servers" ] || ail "$1-servers" "DNS is broken: $3 names no server"
	wanted "$1-answers" && can_dial || return 0
	for server in $servers; do
		! answers "$server" || return 0
	done
	ail "$1-answers" "DNS is broken: no server in $3 answers ($(echo $servers))"
}
check_resolver host-dns /etc/resolv.conf /etc/resolv.conf
if [ -n "$ORCHD_RESOLV_CONF" ]; then
	what="the kubelet's resolvConf $ORCHD_RESOLV_CONF"
	[ -e "$ORCHD_RESOLV_CONF" ] || ail pod-dns-file "DNS is broken: $what does not exist"
	check_resolver pod-dns "$ORCHD_RESOLV_CONF" "$what"
	if name_servers "$ORCHD_RESOLV_CONF" | grep -qE '^(127\.|::1$)'; then
		ail pod-dns-loopback "DNS is broken: $what names a loopback address, which in a pod is the pod itself"
	fi
fi

if wanted cluster-dns && can_dial; then
	for server in $ORCHD_CLUSTER_DNS; do
		! resolves "$server" "kubernetes.default.svc.$ORCHD_DOMAIN" || exit 0
	done
	ail cluster-dns "DNS is broken: the kubelet's clusterDNS (${ORCHD_CLUSTER_DNS:-none}) does not resolve kubernetes.default.svc.$ORCHD_DOMAIN"
fi
exit 0
