# --exclude adds to the host's own excludes and version locks.
dnf_keep() {
	excludes=
	for name in $ORCHD_KEEP; do
		excludes="$excludes --exclude=$name"
	done
}

# Left to itself, dnf waits for a lock for ever. Status 200 means that another holds it.
dnf_run() (
	waited=0
	while :; do
		dnf --setopt=exit_on_lock=True --setopt='*.skip_if_unavailable=False' $excludes "$@"
		status=$?
		[ "$status" -eq 200 ] && [ "$waited" -lt "$ORCHD_LOCK_WAIT" ] || exit "$status"
		sleep 10
		waited=$((waited + 10))
	done
)

dnf_refresh() {
	capture dnf_run -q -y --refresh makecache
}

# Status 100 means that there are updates. A line that begins with a blank continues the one before.
dnf_pending() {
	out=$(dnf_run -q check-update)
	status=$?
	[ "$status" -eq 100 ] || return "$status"
	printf '%s\n' "$out" | while IFS= read -r line; do
		name=${line%% *}
		case $name in
		?*.?*) echo "pending=${name%.*}" ;;
		esac
	done
}

dnf_versions() {
	rpm_versions
}

dnf_install() {
	set --
	for package in $ORCHD_PACKAGES; do
		case $package in
		*=*) set -- "$@" "${package%%=*}-${package#*=}" ;;
		*) set -- "$@" "$package" ;;
		esac
	done
	dnf_run -y install "$@"
}

dnf_upgrade() {
	dnf_run -y upgrade
}
