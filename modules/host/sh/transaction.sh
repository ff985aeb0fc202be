# More actions of `packages`, for an install of ORCHD_PACKAGES, or without any for an upgrade.
#   _resolve    follows the dry run, and prints the solver's words
#   _download   fills the manager's cache, if ORCHD_KIB have room

# describe_sources prints what tells one host's packages from another's, and its sources and holds from what they were.
describe_sources() (
	set +f
	echo "platform=$ID $VERSION_ID $(uname -m)"
	sum=$({
		cat /etc/apt/sources.list /etc/apt/sources.list.d/* /etc/apt/preferences /etc/apt/preferences.d/* /etc/zypp/repos.d/* /etc/zypp/locks \
			/etc/yum.repos.d/* /etc/dnf/dnf.conf /etc/dnf/vars/* /etc/dnf/modules.d/* /etc/dnf/plugins/versionlock.list /etc/dnf/versionlock.toml
		dpkg-query -W -f '${db:Status-Want} ${Package}\n' | grep '^hold '
	} 2>/dev/null | sha256sum)
	echo "sources=${sum%% *}"
)

room_to_download() {
	needs_room /var "$ORCHD_KIB" "a download of $ORCHD_KIB KiB" && needs_room /usr "$ORCHD_KIB" "packages of $ORCHD_KIB KiB" || return
	set -- $(stat -f -c '%a %S %b %i' /var/cache 2>/dev/null) $(stat -f -c %i /var/lib/kubelet 2>/dev/null)
	[ $# -eq 5 ] && [ "$4" = "$5" ] || return 0
	free=$(($1 * $2 / 1024))
	# The kubelet's own thresholds, for images and for pods. A host that is past one evidently has another.
	for percent in 15 10; do
		line=$(($3 * $2 / 1024 * percent / 100))
		[ "$free" -lt "$line" ] || [ $((free - ORCHD_KIB)) -ge "$line" ] ||
			fail "a download of $ORCHD_KIB KiB would leave under $percent% of the kubelet's disk free, at which it evicts pods" || return
	done
}

apt_transact() {
	if [ -n "$ORCHD_PACKAGES" ]; then
		apt_get "$@" --allow-downgrades install $ORCHD_PACKAGES
	else
		apt_get "$@" --with-new-pkgs upgrade
	fi
}

apt_resolve() {
	[ -n "$foreseen" ] || return 0
	say solver "$out"
	apt_transact --print-uris && say solver "$out"
}

apt_download() { room_to_download && apt_transact --download-only; }

dnf_resolve() { say solver "$out"; }

# Without keepcache, the first transaction would remove the downloads for the second.
dnf_download() {
	room_to_download || return
	if [ -n "$ORCHD_PACKAGES" ]; then
		capture dnf_run -y --setopt=keepcache=True install --downloadonly $(dnf_wanted)
	else
		capture dnf_run -y --setopt=keepcache=True --setopt=best=False upgrade --downloadonly
	fi
}

# zypper_transact FLAG asks for XML, since only that has the versions.
zypper_transact() {
	if [ -n "$ORCHD_PACKAGES" ]; then
		capture zypper_change --xmlout install "$1" --oldpackage --name $ORCHD_PACKAGES
	else
		zypper_solve_update && capture zypper_change --xmlout update "$1"
	fi
}

zypper_resolve() { zypper_transact --dry-run && say solver "$out"; }

zypper_download() { room_to_download && zypper_transact --download-only; }
