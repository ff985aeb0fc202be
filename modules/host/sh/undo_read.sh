# Follows undo_managers.sh. Prints a run's log, and how all that it names stands now.
[ -f "$undo_dir/log" ] || exit 0
set +f
echo "boot=$undo_boot"
echo "log=$(base64 -w 0 <"$undo_dir/log")"
[ -d "$undo_saved" ] || exit 0
while read -r entry first slot path rest; do
	case $entry:$rest in
	file:*" .")
		path=$(printf %s "$path" | base64 -d && echo .)
		echo "file=$slot $(undo_state "${path%.}")"
		;;
	watch:* | unit:*) echo "unit=$(undo_unit "${first%%,*}" </dev/null)" ;;
	packages:*) listed=yes ;;
	esac
done <"$undo_dir/log"
[ -n "$listed" ] || exit 0
for list in "$undo_saved"/*.before "$undo_saved"/*.after; do
	[ ! -f "$list" ] || echo "list=${list##*/} $(base64 -w 0 <"$list")"
done
for list in "$undo_saved"/*.foreseen; do
	[ ! -f "$list" ] || echo "foreseen=$(cat "$list")"
done
for kept in "$undo_saved"/packages/*; do
	echo "saved=${kept##*/}"
done
installed=$("${manager}_all") || exit
echo "list=now $(printf '%s\n' "$installed" | base64 -w 0)"
