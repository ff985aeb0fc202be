# Follows undo.sh. Takes ORCHD_UNDO_ABOUT, ORCHD_UNDO_MOST (runs), ORCHD_UNDO_OLDEST (a day) and ORCHD_UNDO_OPTIONAL.

undo_warn() {
	echo "orchd-undo: $*" >&2
}

# undo_keep FUNCTION fails if the change must not go ahead.
undo_keep() {
	undo_fault=$(umask 077 && "$1" 2>&1 </dev/null) && {
		[ -z "$undo_fault" ] || printf '%s\n' "$undo_fault" >&2
		return 0
	}
	undo_fault=$(printf '%s\n' "$undo_fault" | tail -n 1)
	if [ -n "$ORCHD_UNDO_OPTIONAL" ] || [ "$(id -u)" != 0 ]; then
		undo_warn "a change cannot be rolled back, since nothing can be kept in $undo_root: $undo_fault"
		return 0
	fi
	echo "cannot keep in $undo_root what a rollback needs, so this change was not made: $undo_fault" >&2
	return 1
}

undo_prune() {
	undo_count=0
	for undo_run in $(ls "$undo_root" | sort -r); do
		case $undo_run in
		"$ORCHD_RUN") ;;
		[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*)
			undo_count=$((undo_count + 1))
			if [ "$undo_count" -ge "$ORCHD_UNDO_MOST" ] || [ "${undo_run%%-*}" -lt "$ORCHD_UNDO_OLDEST" ]; then
				rm -rf "${undo_root:?}/$undo_run"
			fi
			;;
		esac
	done
}

# Scripts and packages restart the runtime and the kubelet without a word, so these are always watched.
undo_begin() {
	[ ! -d "$undo_saved" ] || return 0
	mkdir -p "$undo_dir" || return
	undo_prune
	undo_note begin 1 "$ORCHD_UNDO_ABOUT" || return
	for undo_name in containerd crio kubelet; do
		undo_note watch "$(undo_unit "$undo_name")" || return
	done
	mkdir "$undo_saved"
}

# Takes ORCHD_PATH, and ORCHD_SUM if the file is written rather than removed.
undo_find_file() {
	undo_path=$ORCHD_PATH
	if [ -n "$ORCHD_SUM" ] && [ -L "$undo_path" ]; then
		undo_path=$(readlink -f "$undo_path") || return
	fi
	undo_slot=$(printf %s "$undo_path" | undo_sum)
}

undo_before_file() {
	undo_find_file || return
	undo_was=$(undo_state "$undo_path")
	[ "$undo_was" != other ] || return 0
	undo_begin || return
	undo_copy=$undo_saved/$undo_slot
	if [ "$undo_was" != absent ] && [ ! -e "$undo_copy" ]; then
		if [ -L "$undo_path" ]; then
			readlink "$undo_path" >"$undo_copy.new"
		else
			cp -a "$undo_path" "$undo_copy.new"
		fi || { rm -f "$undo_copy.new"; return 1; }
		sync "$undo_copy.new" 2>/dev/null
		mv -f "$undo_copy.new" "$undo_copy" || return
	fi
	undo_note file "$undo_boot" "$undo_slot" "$(printf %s "$undo_path" | base64 -w 0)" "$undo_was" "${ORCHD_SUM:-absent}"
}

undo_after_file() {
	[ -d "$undo_saved" ] && undo_find_file && undo_note left "$undo_slot" "$(undo_state "$undo_path")"
}

# Takes ORCHD_UNIT and ORCHD_VERBS. A restart matters only after something else has changed.
undo_before_unit() {
	[ "$ORCHD_VERBS" != restart ] || [ -d "$undo_saved" ] || return 0
	undo_begin && undo_note unit "$(undo_unit "$ORCHD_UNIT")" "$ORCHD_VERBS"
}
