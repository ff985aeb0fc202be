# Follows undo.sh. Takes ORCHD_PATH, ORCHD_SLOT, ORCHD_TYPE (absent, link or file), ORCHD_SUM, ORCHD_MODE and ORCHD_OWNER.
path=$ORCHD_PATH
old=$undo_saved/$ORCHD_SLOT

fill() {
	if [ "$ORCHD_TYPE" = link ]; then
		rm -f "$draft" && ln -s -- "$(cat "$old")" "$draft"
	else
		cp -a "$old" "$draft" && chown "$ORCHD_OWNER" "$draft" && chmod "$ORCHD_MODE" "$draft"
	fi
}

if [ "$ORCHD_TYPE" = absent ]; then
	rm -f "$path" || exit
elif [ "$(undo_sum <"$old")" != "$ORCHD_SUM" ]; then
	echo "its old content in $old is missing or damaged" >&2
	exit 1
else
	(umask 022 && mkdir -p "${path%/*}/") || exit
	draft=$(mktemp "${path%/*}/.orchd.XXXXXX") || exit
	if ! { fill && mv -fT "$draft" "$path"; }; then
		rm -f "$draft"
		exit 1
	fi
fi
undo_note undone "$ORCHD_SLOT"
