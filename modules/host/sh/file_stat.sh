# Takes ORCHD_PATH. Follows symbolic links.
set -e
if [ -f "$ORCHD_PATH" ]; then
	sum=$(sha256sum <"$ORCHD_PATH")
	stat=$(stat -L -c '%a %U %G %u %g' "$ORCHD_PATH")
	printf '%s\n' "sum=${sum%% *}" "stat=$stat"
elif [ -e "$ORCHD_PATH" ]; then
	echo "it is not a regular file" >&2
	exit 1
fi
