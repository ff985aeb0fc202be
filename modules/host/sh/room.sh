# No solver looks at the disk. This follows the action that has foreseen the packages.
check_room() {
	[ -n "$foreseen" ] || return 0
	for dir in /usr /var; do
		needs_room "$dir" 10240 "any package" || return
	done
	for name in $foreseen; do
		case $name in
		linux-image-[0-9]* | kernel | kernel-core | kernel-uek-core | kernel-default | kernel[0-9]*.[0-9] | kernel[0-9]*.[0-9][0-9])
			needs_room /boot "$(kernel_size)" "another kernel"
			return
			;;
		esac
	done
}

# Prints the KiB that the running kernel takes in /boot.
kernel_size() {
	release=$(uname -r) bytes=0
	for file in "vmlinuz-$release" "initrd.img-$release" "initramfs-$release.img" "initrd-$release"; do
		[ ! -f "/boot/$file" ] || bytes=$((bytes + $(stat -c %s "/boot/$file")))
	done
	echo $((bytes / 1024))
}

# needs_room FOLDER KIB PURPOSE
needs_room() {
	# Some hosts have apt make a folder writable for the while.
	if is_read_only "$1" && ! apt-config dump 2>/dev/null | grep -q remount; then
		fail "$1 is read-only, which leaves no place for $3"
		return
	fi
	set -- "$@" $(stat -f -c '%f %S %b' "$1" 2>/dev/null)
	[ "${6:-0}" -eq 0 ] || [ $(($4 * $5 / 1024)) -ge "$2" ] || fail "$1 has $(($4 * $5 / 1024)) KiB free, too little for $3"
}
