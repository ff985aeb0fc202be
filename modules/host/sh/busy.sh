# busy prints what a reboot would cut short, and logind's inhibitors as they are.
busy() {
	if [ -r /proc/locks ]; then
		for file in /var/lib/dpkg/lock-frontend /var/lib/dpkg/lock /var/lib/rpm/.rpm.lock /usr/lib/sysimage/rpm/.rpm.lock; do
			[ ! -e "$file" ] || lock_holders "$file"
		done
	fi
	# These start rpm anew for each package, so its lock has gaps.
	for file in /run/zypp.pid /run/transactional-update.pid; do
		pid=$(cat "$file" 2>/dev/null)
		[ -z "$pid" ] || name_process "$pid"
	done
	if [ -d /run/systemd/inhibit ]; then
		busctl --timeout=10 call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager ListInhibitors 2>/dev/null |
			grep -E '"[a-z:-]*shutdown[a-z:-]*"( "([^"\\]|\\.)*"){2} "block' | { read -r list && printf 'inhibitors=%s\n' "$list"; }
	fi
	return 0
}

# /proc/locks names a device otherwise than stat does on btrfs and overlays, so the holder's open files decide.
lock_holders() {
	grep -E "^[0-9]+: [A-Z]+ +[A-Z]+ +WRITE +[0-9]+ [0-9a-f:]+:$(stat -L -c %i "$1") " /proc/locks | while read -r _ _ _ _ pid _; do
		for open in "/proc/$pid/fd/"*; do
			if [ "$open" -ef "$1" ]; then
				name_process "$pid"
				break
			fi
		done
	done
}

name_process() {
	name=$(cat "/proc/$1/comm" 2>/dev/null) && printf 'transaction=%s\n' "$name (PID $1)"
}
