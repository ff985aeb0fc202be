# Follows undo_keep.sh and undo_managers.sh. Takes ORCHD_UNDO_SLOT, which names the attempt, ORCHD_UNDO_VERB
# (install, remove or upgrade) and ORCHD_UNDO_NAMES.
undo_early=/var/lib/orchd/staged/$ORCHD_RUN

# undo_list_packages SUFFIX
undo_list_packages() {
	undo_list=$undo_saved/$ORCHD_UNDO_SLOT.$1
	"${manager}_all" >"$undo_list.new" && mv -f "$undo_list.new" "$undo_list"
}

# Prints the packages that the change is likely to touch. A rollback looks for any others in the repository.
undo_foresee() {
	printf '%s\n' $ORCHD_UNDO_NAMES
	if [ "$ORCHD_UNDO_VERB" = upgrade ]; then
		packages pending | grep '^pending=' | cut -d = -f 2
	elif [ "$ORCHD_UNDO_VERB" = install ] && [ "$manager" = apt ]; then
		packages foresee
	fi
}

undo_before_packages() {
	[ -n "$manager" ] || return 0
	undo_begin || return
	if [ ! -e "$undo_saved/$ORCHD_UNDO_SLOT.before" ]; then
		undo_list_packages before || return
	fi
	undo_note packages "$undo_boot" "$ORCHD_UNDO_SLOT" "$ORCHD_UNDO_VERB" || return
	undo_names=" $(undo_foresee 2>/dev/null | cut -d ' ' -f 1 | tr '\n' ' ') "
	printf '%s\n' "$undo_names" >"$undo_saved/$ORCHD_UNDO_SLOT.foreseen" || return
	undo_fetch_named "$undo_saved/packages" <"$undo_saved/$ORCHD_UNDO_SLOT.before"
	[ -z "$undo_lacking" ] || undo_warn "a rollback could not put back what neither the cache nor a repository has:$undo_lacking"
}

# undo_fetch_early gets the old packages of ORCHD_UNDO_NAMES before the run has changed anything, and drops those of other runs.
undo_fetch_early() {
	[ -d "$undo_early" ] || rm -rf "${undo_early%/*}"
	undo_names=" $ORCHD_UNDO_NAMES "
	"${manager}_all" | undo_fetch_named "$undo_early"
}

# undo_fetch_named FOLDER reads the installed packages, and fetches those in $undo_names. It sets $undo_lacking.
undo_fetch_named() {
	undo_lacking=
	while read -r undo_name undo_version; do
		undo_bare=${undo_name%:*}
		[ "$manager" = apt ] || undo_bare=${undo_name%.*}
		case $undo_names in
		*" $undo_name "* | *" $undo_bare "*) undo_fetch "$undo_name" "$undo_version" "$1" || undo_lacking="$undo_lacking $undo_name=$undo_version" ;;
		esac
	done
}

undo_fetch() {
	undo_into=$3/$1_$2
	[ ! -d "$undo_into" ] || return 0
	[ -d "$undo_early/$1_$2" ] && mkdir -p "$3" && mv "$undo_early/$1_$2" "$undo_into" && return
	rm -rf "$undo_into.new"
	mkdir -p "$undo_into.new" && "${manager}_fetch" "$1" "$2" "$undo_into.new" >/dev/null 2>&1 </dev/null &&
		[ -n "$(package_file "$undo_into.new")" ] && mv "$undo_into.new" "$undo_into" && return
	rm -rf "$undo_into.new"
	return 1
}

undo_after_packages() {
	rmdir "$undo_early" "${undo_early%/*}"
	[ -e "$undo_saved/$ORCHD_UNDO_SLOT.before" ] && undo_list_packages after
}
