# Takes ORCHD_PATH, ORCHD_SUM, ORCHD_MODE and ORCHD_OWNER (both may be empty), and the content on standard input.
path=$ORCHD_PATH
if [ -L "$path" ]; then
	path=$(readlink -f "$path") || exit
fi
mode=644 owner=
if [ -f "$path" ]; then
	stat=$(stat -c '%a %u:%g' "$path") || exit
	mode=${stat% *} owner=${stat#* }
elif [ -e "$path" ]; then
	echo "it is not a regular file" >&2
	exit 1
fi

fill() {
	cat >"$draft" || return
	# A dropped connection looks like the end of the input.
	sum=$(sha256sum <"$draft")
	if [ "${sum%% *}" != "$ORCHD_SUM" ]; then
		echo "the content arrived incomplete" >&2
		return 1
	fi
	if [ -n "$owner" ] && [ -e /sys/fs/selinux/enforce ]; then
		chcon --reference="$path" "$draft" 2>/dev/null
	fi
	# chown clears the set-ID bits, so the mode comes last.
	for wanted in $owner $ORCHD_OWNER; do
		chown "$wanted" "$draft" || return
	done
	chmod "${ORCHD_MODE:-$mode}" "$draft"
}

(umask 022 && mkdir -p "${path%/*}/") || exit
# The kubelet and most readers of *.d folders skip dot-files.
draft=$(mktemp "${path%/*}/.orchd.XXXXXX") || exit
if ! { fill && mv -f "$draft" "$path"; }; then
	rm -f "$draft"
	exit 1
fi
