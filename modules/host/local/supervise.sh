# Takes the receipt's folder as $1, its lock on descriptor 3, and the script in ORCHD_SCRIPT.
echo $$ >"$1/pid" || exit
sh -c 'eval "unset ORCHD_SCRIPT; $ORCHD_SCRIPT"' 3>&-
status=$?
echo "$status" >"$1/status"
exit "$status"
