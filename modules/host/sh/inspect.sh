# Takes ORCHD_REBOOT_COMMAND, which may be empty.

configured_signal() {
	out=$(sh -c 'eval "$ORCHD_REBOOT_COMMAND"' 2>&1 </dev/null)
	status=$?
	case $status in
	0) echo "reboot=the configured command asks for a reboot" ;;
	1) ;;
	*) say reboot_unknown "the configured command ended with status $status: $out" ;;
	esac
}

# Without unattended-upgrades or a notifier, nothing writes /run/reboot-required for a new kernel.
# Only those installed since the boot count, or a host that stays on an old one would reboot in every run.
debian_signal() {
	set -- /boot/vmlinuz-*
	[ $# -gt 1 ] && [ -r /proc/stat ] || return 0
	booted=$(sed -n 's/^btime //p' /proc/stat)
	for image; do
		if [ "$(stat -c %Z "$image")" -gt "$booted" ]; then
			echo "new_kernel=${image##*/vmlinuz-}"
		fi
	done
}

# Status 1 means both "reboot" and "no such plugin", so the words must agree with it.
rhel_signal() {
	out=$(dnf --disablerepo='*' needs-restarting -r 2>&1 </dev/null)
	case $?:$out in
	0:*) ;;
	1:*"Reboot is required"*) echo "reboot=dnf needs-restarting asks for a reboot" ;;
	*) say reboot_unknown "dnf needs-restarting failed (it comes with dnf-plugins-core): $out" ;;
	esac
}

suse_signal() {
	out=$(ZYPP_LOCK_TIMEOUT=30 zypper --non-interactive needs-rebooting 2>&1 </dev/null)
	case $? in
	0) ;;
	102) echo "reboot=zypper needs-rebooting asks for a reboot" ;;
	*) say reboot_unknown "zypper needs-rebooting failed: $out" ;;
	esac
}

read -r boot_id </proc/sys/kernel/random/boot_id
printf '%s\n' "boot_id=$boot_id" "os=$ID" "os_family=$family" "os_version=$VERSION_ID" \
	"uname=$(uname -nrm)" "addresses=$(hostname -I 2>/dev/null)"
if [ -f /etc/kubernetes/manifests/etcd.yaml ]; then
	echo etcd_manifest=yes
fi

if [ -n "$ORCHD_REBOOT_COMMAND" ]; then
	configured_signal
elif [ -e /run/reboot-required ] || [ -e /var/run/reboot-required ]; then
	echo "reboot=/run/reboot-required exists"
else
	case $family in
	debian) debian_signal ;;
	rhel) rhel_signal ;;
	suse) suse_signal ;;
	*) echo "reboot_unknown=orchd knows no reboot signal for ${ID:-this system}; configure a command" ;;
	esac
fi
