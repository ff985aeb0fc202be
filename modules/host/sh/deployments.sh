# Prints what the host's updater says of the booted system and the next. Follows system.sh.
echo "updater=$updater"
case $updater in
transactional-update)
	say mount "$(grep '^[^ ]* / btrfs ' /proc/mounts)"
	out=$(btrfs subvolume get-default /)
	;;
rpm-ostree) out=$(rpm-ostree status --json) ;;
bootc) out=$(bootc status --json) ;;
update-engine)
	echo "version=$VERSION_ID"
	# The client would wait half a minute for an engine that was switched off for good.
	if [ "$(systemctl is-enabled update-engine 2>/dev/null)" = masked ]; then
		out=CURRENT_OP=UPDATE_STATUS_IDLE
	else
		out=$(update_engine_client -status)
	fi
	;;
esac </dev/null || exit
say status "$out"
