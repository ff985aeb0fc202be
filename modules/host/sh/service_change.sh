# Takes ORCHD_UNIT and ORCHD_VERBS.
for verb in $ORCHD_VERBS; do
	systemctl "$verb" "$ORCHD_UNIT" && continue
	systemctl status --no-pager --lines=10 "$ORCHD_UNIT"
	exit 1
done
