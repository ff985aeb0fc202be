# Takes ORCHD_RUN. A run's folder holds `log`, which undo_log.go describes, and `saved`, with the old files and packages.
undo_root=/var/lib/orchd/undo
undo_dir=$undo_root/$ORCHD_RUN
undo_saved=$undo_dir/saved
read -r undo_boot </proc/sys/kernel/random/boot_id

# undo_note WORD... adds a line to the log. The first line break ends a torn line, which then lacks the dot.
undo_note() {
	printf '\n%s .\n' "$*" >>"$undo_dir/log" || return
	sync "$undo_dir/log" 2>/dev/null
	return 0
}

undo_sum() {
	undo_text=$(sha256sum) && echo "${undo_text%% *}"
}

# undo_state PATH prints one word for all that a rollback puts back of a path.
undo_state() {
	if [ -L "$1" ]; then
		echo "link:$(readlink "$1" | undo_sum)"
	elif [ -f "$1" ]; then
		echo "file:$(undo_sum <"$1"):$(stat -c %a:%u:%g "$1")"
	elif [ -e "$1" ]; then
		echo other
	else
		echo absent
	fi
}

# undo_unit NAME prints NAME,KEY=VALUE,...
undo_unit() {
	echo "$1,$(systemctl show -p LoadState -p ActiveState -p UnitFileState -p InvocationID "$1" 2>/dev/null | tr '\n' ,)"
}
