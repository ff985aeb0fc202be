# Takes ORCHD_VERB (reboot or poweroff) and ORCHD_BOOT_ID. In any other boot it does nothing. Follows busy.sh.
read -r boot_id </proc/sys/kernel/random/boot_id || exit
if [ "$boot_id" != "$ORCHD_BOOT_ID" ]; then
	echo other_boot=yes
	exit 0
fi
work=$(busy)
if [ -n "$work" ]; then
	printf '%s\n' "$work"
	exit 0
fi
# Where /run/nextroot is set up, systemd would otherwise restart the programs and keep the kernel.
export SYSTEMCTL_SKIP_AUTO_SOFT_REBOOT=1
systemctl "$ORCHD_VERB" && exit
status=$?
# systemd may refuse a second order while it carries out the first.
[ "$(systemctl is-system-running 2>/dev/null)" = stopping ] || exit "$status"
