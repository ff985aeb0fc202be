# The first pin that matches wins, so ours goes before the host's own.
apt_keep() {
	export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1
	printf 'Package: %s\nPin: version *\nPin-Priority: -1\n\n' "$ORCHD_KEEP" >"$scratch/preferences" || return
	if [ -f /etc/apt/preferences ]; then
		cat /etc/apt/preferences >>"$scratch/preferences"
	fi
}

# apt's own lock timeout covers neither the index nor the download folder.
apt_get() {
	waited=0
	while :; do
		out=$(apt-get -q -y -o "Dir::Etc::Preferences=$scratch/preferences" \
			-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@" 2>&1) && return
		case $out in
		*"Could not get lock"*) [ "$waited" -lt "$ORCHD_LOCK_WAIT" ] || break ;;
		*) break ;;
		esac
		sleep 1
		waited=$((waited + 1))
	done
	printf '%s\n' "$out" >&2
	return 1
}

# Without Error-Mode, a source that cannot be reached is only a warning.
apt_refresh() {
	apt_get -o APT::Update::Error-Mode=any update
}

apt_pending() {
	apt_get -s --with-new-pkgs upgrade || return
	printf '%s\n' "$out" | while read -r verb name rest; do
		if [ "$verb" = Inst ]; then
			echo "pending=$name"
		fi
	done
}

apt_versions() {
	out=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' $ORCHD_NAMES 2>/dev/null)
	if [ $? -gt 1 ]; then # 1 only says that one is missing
		echo "dpkg-query cannot read the package database" >&2
		return 1
	fi
	printf '%s\n' "$out" | while read -r state package; do
		if [ "$state" = installed ]; then
			echo "installed=$package"
		fi
	done
}

# A pin stops an upgrade but not a removal, so the install is rehearsed first.
apt_install() {
	apt_get -s --allow-downgrades install $ORCHD_PACKAGES || return
	for name in $ORCHD_KEEP; do
		case $out in
		*"Remv $name "*)
			echo "installing this would remove $name" >&2
			return 1
			;;
		esac
	done
	apt_get --allow-downgrades install $ORCHD_PACKAGES && printf '%s\n' "$out"
}

apt_upgrade() {
	apt_get --with-new-pkgs upgrade && printf '%s\n' "$out"
}
