# zypper cannot exclude a package, so it gets a copy of the host's locks with ours added.
zypper_keep() {
	locks=/etc/zypp/locks
	for conf in "${ZYPP_CONF:-/etc/zypp/zypp.conf}" /usr/etc/zypp/zypp.conf /dev/null; do
		[ -e "$conf" ] && break
	done
	while IFS=' =' read -r key value; do
		if [ "$key" = locksfile.path ]; then
			locks=$value
		fi
	done <"$conf"
	{
		[ ! -f "$locks" ] || cat "$locks"
		printf '\n\ntype: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: %s\n' $ORCHD_KEEP
	} >"$scratch/locks" || return
	{
		cat "$conf"
		printf '\n[main]\nlocksfile.path = %s\nlocksfile.apply = true\n' "$scratch/locks"
	} >"$scratch/zypp.conf" || return
	export ZYPP_CONF="$scratch/zypp.conf" ZYPP_LOCK_TIMEOUT="$ORCHD_LOCK_WAIT"
}

# Status 102 is success that wants a reboot; 103 is success that wants the command run again.
zypper_change() {
	zypper --non-interactive --no-refresh "$@"
	status=$?
	if [ "$status" -eq 103 ]; then
		zypper --non-interactive --no-refresh "$@"
		status=$?
	fi
	[ "$status" -eq 102 ] || return "$status"
}

zypper_refresh() {
	capture zypper --non-interactive --quiet refresh
}

# The columns are status, repository, name, and more. A locked package has the status "vl".
zypper_pending() {
	capture zypper --non-interactive --no-refresh --quiet list-updates || return
	printf '%s\n' "$out" | while IFS='|' read -r state repository name rest; do
		if [ "${state%% *}" = v ]; then
			printf 'pending=%s\n' $name
		fi
	done
}

zypper_versions() {
	rpm_versions
}

zypper_install() {
	zypper_change install --oldpackage --name $ORCHD_PACKAGES
}

zypper_upgrade() {
	zypper_change update
}
