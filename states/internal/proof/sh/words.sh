# Prints the last lines of ORCHD_UNIT's log, those with ORCHD_MATCH if that is set; or else of the pod ORCHD_POD, which is NAMESPACE_NAME.
export LC_ALL=C

if [ -n "$ORCHD_UNIT" ]; then
	log() { journalctl --no-pager -q -b -o cat -n "$@" 2>/dev/null; }
	if [ -n "$ORCHD_MATCH" ]; then
		log 500 -u "$ORCHD_UNIT" | grep -E -- "$ORCHD_MATCH" | tail -n 3
		exit 0
	fi
	# What the program said itself comes first; systemd's lines about restarts would crowd it out.
	log 300 "_SYSTEMD_UNIT=$ORCHD_UNIT" | grep -vE '^(Flag --|I[0-9]{4} |[[:space:]]|$)|level=info' | uniq | tail -n 4
	log 3 "UNIT=$ORCHD_UNIT"
	exit 0
fi

# A container that has just started again has said nothing yet, so the one before it counts too.
ls -t /var/log/pods/"$ORCHD_POD"_*/*/*.log 2>/dev/null | head -n 2 | while read -r file; do
	[ -s "$file" ] || continue
	tail -n 200 "$file" | sed -E 's/^[^ ]+ std(out|err) [FP] ?//' | grep . | tail -n 5
	break
done
exit 0
