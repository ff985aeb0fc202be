if out=$(packages refresh pending 2>&1); then
	printf '%s\n' "$out"
else
	say pending_unknown "cannot list the pending packages: $out"
fi
