# The first pin that matches wins, so ours goes before the host's own.
apt_keep() {
	export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none UCF_FORCE_CONFFOLD=1
	# needrestart would restart services that have nothing to do with these packages, on a node that may be in service.
	export NEEDRESTART_SUSPEND=1
	printf 'Package: %s\nPin: version *\nPin-Priority: -1\n\n' "$ORCHD_KEEP" >"$scratch/preferences" || return
	for package in $ORCHD_BARRED; do
		printf 'Package: %s\nPin: version %s\nPin-Priority: -1\n\n' "${package%%=*}" "${package#*=}" >>"$scratch/preferences" || return
	done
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

apt_owners() {
	dpkg-query -S "$@" | grep -v '^diversion \|^local diversion ' | grep ': /' | cut -d / -f 1 | tr ', ' '\n\n' | cut -d : -f 1
}

# Prints the packages that dpkg has begun with and not finished.
apt_unfinished() {
	dpkg-query -W -f '${db:Status-Status} ${Package}\n' 2>/dev/null | grep -E '^(half-[a-z]+|unpacked) ' | cut -d ' ' -f 2
	if ls /var/lib/dpkg/updates 2>/dev/null | grep -q '^[0-9]'; then
		echo "its journal"
	fi
}

# Another program's work looks the same as work that was cut short, so its lock is waited for.
apt_was_interrupted() {
	[ -n "$(apt_unfinished)" ] || return
	apt_get check 2>/dev/null
	[ -n "$(apt_unfinished)" ]
}

apt_sound() {
	apt_was_interrupted || return 0
	case $out in
	*"Could not get lock"*) fail "$out" ;;
	*) fail "dpkg was interrupted, and has not finished with $(apt_unfinished | tr '\n' ' ')yet; run \`dpkg --configure -a\` there" ;;
	esac
}

# This lets a step go on that was itself cut short.
apt_finish() {
	! apt_was_interrupted || dpkg --force-confdef --force-confold --configure -a
}

# apt_foresee_all reads the dry run in $out.
apt_foresee_all() {
	foresee $(printf '%s\n' "$out" | grep '^Inst ' | cut -d ' ' -f 2)
}

apt_pending() {
	apt_sound && apt_get -s --with-new-pkgs upgrade || return
	apt_foresee_all
	case $out in *"have been kept back:"*) ;; *) return 0 ;; esac
	holds=$(apt-mark showhold)
	name_held_back $(printf '%s\n' "${out#*have been kept back:?}" | while IFS= read -r line && [ "${line# }" != "$line" ]; do
		for name in $line; do
			among "$name" $holds || echo "$name"
		done
	done)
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

# A pin stops an upgrade but not a removal, so the dry run is searched for one.
apt_try_install() {
	refuse_kept && apt_sound && apt_get -s --allow-downgrades install $ORCHD_PACKAGES || return
	for name in $ORCHD_KEEP; do
		case $out in
		*"Remv $name "*) fail "installing this would remove $name" || return ;;
		esac
	done
	apt_foresee_all
}

apt_install() {
	apt_finish && apt_try_install >/dev/null && apt_get --allow-downgrades install $ORCHD_PACKAGES && printf '%s\n' "$out"
}

apt_upgrade() {
	apt_finish && apt_get --with-new-pkgs upgrade && printf '%s\n' "$out"
}
