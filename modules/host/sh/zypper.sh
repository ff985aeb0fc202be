# Prints the host's settings as libzypp merges them, which it no longer does once ZYPP_CONF is set.
zypper_settings() (
	if [ -n "$ZYPP_CONF" ]; then
		cat "$ZYPP_CONF" 2>/dev/null
		exit 0
	fi
	drop_ins=$(for dir in /etc/zypp /run/zypp /usr/etc/zypp; do ls "$dir/zypp.conf.d" 2>/dev/null; done | grep '\.conf$' | sort -u)
	printf '%s\n' "$drop_ins" | { echo zypp.conf && while read -r name; do echo "zypp.conf.d/$name"; done; } | while read -r name; do
		for dir in /etc/zypp /run/zypp /usr/etc/zypp; do
			if [ -e "$dir/$name" ] && [ ! -d "$dir/$name" ]; then
				cat "$dir/$name" && echo
				break
			fi
		done
	done
)

# zypper cannot exclude a package, so it gets a copy of the host's locks with ours added.
zypper_keep() {
	zypper_settings >"$scratch/zypp.conf" || return
	locks=/etc/zypp/locks
	while IFS=' =' read -r key value; do
		if [ "$key" = locksfile.path ]; then
			locks=$value
		fi
	done <"$scratch/zypp.conf"
	{ [ ! -f "$locks" ] || cat "$locks"; } >"$scratch/locks" && zypper_lock $ORCHD_KEEP || return
	for package in $ORCHD_BARRED; do
		zypper_lock "${package%%=*}" && echo "version: == ${package#*=}" >>"$scratch/locks" || return
	done
	printf '\n[main]\nlocksfile.path = %s\nlocksfile.apply = true\n' "$scratch/locks" >>"$scratch/zypp.conf" || return
	export ZYPP_CONF="$scratch/zypp.conf" ZYPP_LOCK_TIMEOUT="$ORCHD_LOCK_WAIT"
}

zypper_lock() {
	printf '\n\ntype: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: %s\n' "$@" >>"$scratch/locks"
}

zypper_owners() { rpm_owners "$@"; }

# Status 102 is success that wants a reboot; 103 is success that wants the command run again.
zypper_change() {
	zypper --non-interactive --no-refresh "$@"
	status=$?
	if [ "$status" -eq 103 ]; then
		zypper --non-interactive --no-refresh "$@"
		status=$?
	fi
	case $status in
	102) ;;
	107) warn "zypper installed the packages, but a script of one failed; see /var/log/zypp/history" ;;
	*) return "$status" ;;
	esac
}

zypper_refresh() {
	capture zypper --non-interactive --quiet refresh
}

# Sets $updates. The columns are status, repository, name, and more. A locked package has the status "vl".
zypper_list_updates() {
	capture zypper --non-interactive --no-refresh --quiet list-updates || return
	updates=$(printf '%s\n' "$out" | while IFS='|' read -r state repository name rest; do
		[ "${state%% *}" != v ] || echo $name
	done)
}

# orchd agrees to no licence, and one that is declined would stop the whole update. So its package is locked.
zypper_solve_update() {
	licensed=
	until out=$(zypper_change update --dry-run 2>&1); do
		# Without a terminal, only the XML names the package.
		name=$(zypper_change --xmlout update --dry-run 2>&1 | grep -o 'In order to install &apos;[^&]*' | tail -n 1 | cut -d ';' -f 2)
		[ -n "$name" ] && ! among "$name" $licensed || fail "$out" || return
		licensed="$licensed $name"
		zypper_lock "$name" || return
	done
	[ -z "$licensed" ] || warn "held back, since a licence must be agreed to by hand or in zypper.conf:$licensed"
}

zypper_pending() {
	zypper_list_updates || return
	[ -n "$updates" ] || return 0
	zypper_solve_update || return
	[ -z "$licensed" ] || zypper_list_updates || return
	foresee $updates
}

zypper_versions() {
	rpm_versions
}

zypper_try_install() {
	refuse_kept && capture zypper_change install --dry-run --oldpackage --name $ORCHD_PACKAGES || return
	foresee $(printf '%s\n' $ORCHD_PACKAGES | cut -d = -f 1)
}

zypper_install() {
	refuse_kept && zypper_change install --oldpackage --name $ORCHD_PACKAGES
}

zypper_upgrade() {
	zypper_solve_update && zypper_change update
}
