# Takes ORCHD_VERB (reboot or poweroff) and ORCHD_BOOT_ID. In any other boot it does nothing.
read -r boot_id </proc/sys/kernel/random/boot_id || exit
if [ "$boot_id" != "$ORCHD_BOOT_ID" ]; then
	echo other_boot=yes
	exit 0
fi
systemctl "$ORCHD_VERB" && exit
status=$?
# systemd may refuse a second order while it carries out the first.
[ "$(systemctl is-system-running 2>/dev/null)" = stopping ] || exit "$status"
