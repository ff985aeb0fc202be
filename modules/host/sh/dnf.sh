# --exclude adds to the host's own excludes and version locks.
dnf_keep() {
	excludes=
	for name in $ORCHD_KEEP; do
		excludes="$excludes --exclude=$name"
	done
	for package in $ORCHD_BARRED; do
		excludes="$excludes --exclude=${package%%=*}-${package#*=}"
	done
	# dnf would refresh an old index by itself, perhaps on a drained node.
	[ -z "$ORCHD_STAGED" ] || excludes="$excludes --setopt=metadata_expire=never --setopt=*.metadata_expire=never"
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

dnf_owners() { rpm_owners "$@"; }

# dnf_solve COMMAND... asks the solver what a dnf command would do. Declining ends with status 1, as a failure does.
dnf_solve() {
	out=$("$@" --assumeno 2>&1)
	case $?:$out in
	0:* | 1:*"Transaction Summary"*"Operation aborted"*) ;;
	*) fail "$out" || return ;;
	esac
	for name in $ORCHD_KEEP; do
		case $out in
		*" replacing  $name."* | *" replacing $name "*) among "$name" $(dnf_table) || fail "dnf would replace $name" || return ;;
		esac
	done
	foresee $(dnf_table)
}

# Prints what the table in $out brings in. A row begins with one blank, and its continuation with more.
dnf_table() {
	printf '%s\n' "$out" | while IFS= read -r line; do
		case $line in
		Installing*: | Upgrading*: | Downgrading*: | Reinstalling*:) wanted=yes ;;
		"  "*) ;;
		" "*) [ -z "$wanted" ] || { line=${line# } && echo "${line%% *}"; } ;;
		*) wanted= ;;
		esac
	done
}

# check-update does not ask the solver, but it is quick. Status 100 means that there are updates.
dnf_pending() {
	listed=$(dnf_run -q check-update)
	status=$?
	[ "$status" -eq 100 ] || return "$status"
	dnf_solve dnf_run --setopt=best=False upgrade || return
	name_held_back $(printf '%s\n' "$listed" | while IFS= read -r line; do
		name=${line%% *}
		case $name in
		?*.?*) echo "${name%.*}" ;;
		esac
	done)
}

dnf_versions() {
	rpm_versions
}

dnf_wanted() {
	printf '%s\n' $ORCHD_PACKAGES | tr = -
}

dnf_try_install() {
	refuse_kept && dnf_solve dnf_run install $(dnf_wanted)
}

dnf_install() {
	refuse_kept && dnf_run -y install $(dnf_wanted)
}

# With best=True, one update that cannot be installed would stop all the others.
dnf_upgrade() {
	dnf_run -y --setopt=best=False upgrade
}
