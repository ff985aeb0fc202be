# Prints CHECK=WORDS for whatever would keep the host from coming back by itself. Follows busy.sh.

# read_unit NAME sets $active, $enabled, $main_pid, and $pullers, the units that start it.
read_unit() {
	active= enabled= main_pid= pullers=
	properties=$(systemctl show -p ActiveState -p UnitFileState -p MainPID \
		-p WantedBy -p RequiredBy -p BoundBy -p UpheldBy -p TriggeredBy "$1" 2>/dev/null)
	while IFS='=' read -r key value; do
		case $key in
		ActiveState) active=$value ;;
		UnitFileState) enabled=$value ;;
		MainPID) main_pid=$value ;;
		*By) pullers="$pullers $value" ;;
		esac
	done <<END
$properties
END
}

# starts_at_boot DEPTH judges the unit that was read last.
starts_at_boot() (
	case $enabled in
	masked) exit 1 ;;
	disabled) [ "$1" -gt 0 ] || exit 1 ;;
	*) exit 0 ;;
	esac
	for puller in $pullers; do
		read_unit "$puller"
		starts_at_boot $(($1 - 1)) && exit 0
	done
	exit 1
)

check_units() {
	for unit in containerd crio cri-docker etcd ssh sshd kubelet; do
		read_unit "$unit"
		[ "$active" = active ] && ! starts_at_boot 3 || continue
		case $unit in
		# EKS's nodeadm starts these in every boot.
		kubelet | containerd) [ ! -e /etc/systemd/system/multi-user.target.wants/nodeadm-run.service ] || continue ;;
		sshd) [ -z "$said_ssh" ] || continue ;;
		ssh) said_ssh=yes ;;
		esac
		echo "units=$unit"
	done
}

kubelet_minds_swap() {
	read_unit kubelet
	[ "$active" = active ] && [ -r "/proc/$main_pid/cmdline" ] || return 1
	flags=" $(tr '\0' ' ' <"/proc/$main_pid/cmdline")"
	case $flags in *" --fail-swap-on=false "*) return 1 ;; esac
	for flag in --config --config-dir; do
		case $flags in *" $flag"[=\ ]*) ;; *) continue ;; esac
		path=${flags#*" $flag"?}
		! grep -rqsE '^[^#]*failSwapOn"?: *false' "${path%% *}" || return 1
	done
}

# swap_is_kept_off DEVICE
swap_is_kept_off() {
	for unit in swap.target "$(systemd-escape --path --suffix=swap "$1" 2>/dev/null)"; do
		read_unit "$unit"
		[ "$enabled" != masked ] || return 0
	done
	grep -rqs '^[^#]*swapoff' /etc/systemd/system /usr/lib/systemd/system/kubelet.service* /etc/rc.local /etc/rc.d/rc.local \
		/etc/crontab /etc/cron.d /var/spool/cron
}

# device_of SOURCE prints the path that systemd waits for.
device_of() {
	case $1 in
	UUID=* | LABEL=* | PARTUUID=* | PARTLABEL=*) echo "/dev/disk/by-$(echo "${1%%=*}" | tr A-Z a-z)/$(echo "${1#*=}" | tr -d "\"'")" ;;
	*) echo "$1" ;;
	esac
}

# udev escapes odd characters in its links, and findfs does not need them.
is_present() {
	[ -e "$(device_of "$1")" ] || findfs "$(printf %b "$1")" >/dev/null 2>&1 </dev/null
}

check_fstab() {
	[ -r /etc/fstab ] || return 0
	while read -r source target type options _ || [ -n "$source" ]; do
		case $source in "" | "#"*) continue ;; esac
		case ,$options, in *,noauto,*) continue ;; esac
		if [ "$type" = swap ]; then
			if is_present "$source" && kubelet_minds_swap && ! swap_is_kept_off "$(device_of "$source")"; then
				echo "swap=$source"
			fi
			continue
		fi
		case ,$options, in *,nofail,* | *,_netdev,* | *,x-systemd.automount,*) continue ;; esac
		case $target:$(device_of "$source") in
		/:*) ;;
		*:/dev/*) is_present "$source" || echo "fstab=$source for $target" ;;
		esac
	done </etc/fstab
}

# An install that ran out of room leaves a kernel without its initramfs.
check_kernels() {
	running=$(uname -r)
	echo "running=$running"
	for pattern in initrd.img-%s initramfs-%s.img initrd-%s; do
		[ -s "/boot/$(printf "$pattern" "$running")" ] || continue
		for image in /boot/vmlinuz-*; do
			echo "installed=${image#*/vmlinuz-}"
			[ -s "/boot/$(printf "$pattern" "${image#*/vmlinuz-}")" ] || echo "bare=${image#*/vmlinuz-}"
		done
	done
}

# These may well do no harm, but the host has not been seen to work with them.
check_switched_off() {
	# A generator, as for zram or a GPT swap partition, may have been switched off since the boot without its unit going.
	for swap in $(systemctl show -p Wants -p Requires swap.target 2>/dev/null | cut -d = -f 2); do
		case $swap in *.swap) ;; *) continue ;; esac
		[ "$(systemctl show -p SourcePath "$swap")" != SourcePath=/etc/fstab ] || continue
		read_unit "$swap"
		if [ "$enabled" != masked ] && [ "$active" != active ] && kubelet_minds_swap && ! swap_is_kept_off ""; then
			echo "doubt=the unit $swap turns swap on at boot, with which the kubelet does not start; mask it"
		fi
	done
	read_unit firewalld
	if [ "$enabled:$active" = enabled:inactive ]; then
		echo "doubt=firewalld is stopped but enabled, so the reboot starts it"
	fi
	if [ "$(cat /sys/fs/selinux/enforce 2>/dev/null)" = 0 ] && grep -qs '^SELINUX=enforcing' /etc/selinux/config && ! grep -qs enforcing=0 /proc/cmdline; then
		echo "doubt=SELinux is permissive, and /etc/selinux/config makes it enforcing at the reboot"
	fi
}

check_units
check_fstab
check_kernels
check_switched_off
busy
