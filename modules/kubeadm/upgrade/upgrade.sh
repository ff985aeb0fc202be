# Takes ORCHD_VERSION, ORCHD_APPLY, ORCHD_PATCHES, ORCHD_IGNORE, ORCHD_SKIP and ORCHD_NODE; all but the first may be empty.

# Nothing of kubeadm's own says that it got to its end on a host. `kubeadm reset` empties this folder.
mark=/var/lib/kubelet/orchd-upgraded
log=/var/lib/kubelet/orchd-upgrade.log

progress() { [ ! -f "$log" ] || tail -n 40 "$log"; }

finished() { [ ! -f "$mark" ] || cat "$mark"; }

upgrade() {
	found=$(kubeadm version -o short) || return
	case $found in
	"v$ORCHD_VERSION" | "v$ORCHD_VERSION"[!0-9]*) ;;
	*)
		echo "$(command -v kubeadm) is $found, not v$ORCHD_VERSION" >&2
		return 1
		;;
	esac
	set -- node
	[ -z "$ORCHD_APPLY" ] || set -- apply "v$ORCHD_VERSION" --yes
	[ -z "$ORCHD_PATCHES" ] || set -- "$@" "--patches=$ORCHD_PATCHES"
	[ -z "$ORCHD_IGNORE" ] || set -- "$@" "--ignore-preflight-errors=$ORCHD_IGNORE"
	[ -z "$ORCHD_SKIP" ] || set -- "$@" "--skip-phases=$ORCHD_SKIP"
	rm -f "$mark" || return
	hasten </dev/null >/dev/null 2>&1 &
	{ kubeadm upgrade "$@" </dev/null && echo "$ORCHD_VERSION" >"$mark"; } | tee "$log"
	kill $! 2>/dev/null
	[ -f "$mark" ]
}
