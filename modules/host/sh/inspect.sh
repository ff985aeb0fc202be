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

# Debian may have nothing that writes /run/reboot-required, and dnf knows only some names of kernel packages.
# Only kernels installed since the boot count, or a host that stays on an old one would reboot in every run.
kernel_signal() {
	[ -r /proc/stat ] || return 0
	booted=$(sed -n 's/^btime //p' /proc/stat)
	for image in /boot/vmlinuz-*; do
		[ -f "$image" ] && [ "$(stat -L -c %Z "$image")" -gt "$booted" ] || continue
		# An image that names the running build was only touched.
		[ "${image##*/vmlinuz-}" != "$(uname -r)" ] || ! grep -qaF -e "$(uname -v)" "$image" || continue
		echo "new_kernel=${image##*/vmlinuz-}"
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
printf '%s\n' "boot_id=$boot_id" "os=$ID" "os_family=$family" "os_version=$VERSION_ID" "updater=$updater" \
	"uname=$(uname -nrm)" "addresses=$(hostname -I 2>/dev/null)"
if [ -f /etc/kubernetes/manifests/etcd.yaml ]; then
	echo etcd_manifest=yes
fi

if [ -n "$ORCHD_REBOOT_COMMAND" ]; then
	configured_signal
elif [ -e /run/reboot-required ] || [ -e /var/run/reboot-required ]; then
	echo "reboot=/run/reboot-required exists"
elif [ -n "$updater" ]; then
	echo ask_updater=yes
else
	case $family in
	debian) kernel_signal ;;
	rhel) rhel_signal; kernel_signal ;;
	suse) suse_signal; kernel_signal ;;
	*) echo "reboot_unknown=orchd knows no reboot signal for ${ID:-this system}; configure a command" ;;
	esac
fi
