# Takes or renews a claim on this host. Each holder has a file of its own: the time, and then who it is.
# A newcomer writes its file before it reads the others, so of two that come at once at most one stays.
# It prints "held WHO", or else "ours RUN" with the last run that made a change under a claim.
set -e
mkdir -p "$DIR"
cd "$DIR"
now=$(date +%s)

fresh() {
	text=$(cat "$1" 2>/dev/null) || return 1
	age=$((now - ${text%% *}))
	[ "$age" -lt "$LIFE" ] && [ "$age" -gt "-$LIFE" ]
}

write() {
	printf '%s\n' "$2" >"draft-$HOLDER"
	mv -f "draft-$HOLDER" "$1"
}

renewing=false
if fresh "holder-$HOLDER"; then renewing=true; fi
write "holder-$HOLDER" "$now $WHO"
for other in holder-*; do
	if [ "$other" != "holder-$HOLDER" ] && [ "$renewing" = false ] && fresh "$other"; then
		rm -f "holder-$HOLDER"
		printf 'held %s\n' "${text#* }"
		exit 0
	fi
done

last=$(cat last-change 2>/dev/null) || last=
printf 'ours %s\n' "$last"
if [ -n "$CHANGE" ]; then write last-change "$CHANGE"; fi
