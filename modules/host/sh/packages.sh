# Takes ORCHD_KEEP, the packages that must stay as they are, and ORCHD_LOCK_WAIT in seconds.
# Each manager has the functions NAME_keep, _refresh, _pending, _versions, _install and _upgrade.
# ORCHD_KEEP is enforced through scratch files, so a killed script leaves no hold behind.
set -f

# packages ACTION... runs the actions in order with the host's package manager.
packages() (
	if [ -z "$manager" ]; then
		echo "orchd manages packages with apt, dnf or zypper, and ${ID:-this system} uses none of them" >&2
		exit 1
	fi
	scratch=$(mktemp -d) || exit
	status=0
	for action in keep "$@"; do
		"${manager}_$action" </dev/null
		status=$?
		[ "$status" -eq 0 ] || break
	done
	rm -rf "$scratch"
	exit "$status"
)

# capture COMMAND... leaves the command's output in $out, and shows it only on failure.
capture() {
	out=$("$@" 2>&1) && return
	printf '%s\n' "$out" >&2
	return 1
}

rpm_versions() {
	capture rpm --version || return
	rpm -q --qf 'installed=%{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n' $ORCHD_NAMES
	return 0 # rpm counts the packages that are missing
}
