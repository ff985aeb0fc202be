# Shared by the scripts that depend on the distribution.
export LC_ALL=C

ID= ID_LIKE= VERSION_ID=
if [ -f /etc/os-release ]; then
	. /etc/os-release
elif [ -f /usr/lib/os-release ]; then
	. /usr/lib/os-release
fi
case " $ID $ID_LIKE " in
*" debian "* | *" ubuntu "*) family=debian manager=apt ;;
*" rhel "* | *" fedora "* | *" centos "*) family=rhel manager=dnf ;;
*suse* | *" sles "*) family=suse manager=zypper ;;
*) family=$ID manager= ;;
esac

# is_read_only FOLDER judges by the mount of that top-level folder, or else by the root's.
is_read_only() {
	mount=$(grep -s "^[^ ]* $1 " /proc/mounts || grep -s '^[^ ]* / ' /proc/mounts)
	set -- $(printf '%s\n' "$mount" | tail -n 1 | cut -d ' ' -f 4)
	case $1, in ro,*) ;; *) return 1 ;; esac
}

has_command() { command -v "$1" >/dev/null 2>&1; }

# bootc cannot update a system with layered packages, or one that is not a container image, and does not heed Zincati.
bootc_is_in_charge() {
	has_command bootc || return
	has_command rpm-ostree || return 0
	! systemctl -q is-active zincati 2>/dev/null || return
	case $(bootc status --json 2>/dev/null </dev/null | tr -d ' ') in
	*'"incompatible":true'*) return 1 ;;
	*'"imageDigest"'*) return 0 ;;
	esac
	return 1
}

# $updater is the program that stages updates where the root is read-only.
updater=
if [ "$ID" = flatcar ]; then
	updater=update-engine
elif has_command transactional-update && is_read_only /usr; then
	updater=transactional-update
elif [ -e /run/ostree-booted ] || { has_command bootc && is_read_only /usr; }; then
	if bootc_is_in_charge; then
		updater=bootc
	elif has_command rpm-ostree; then
		updater=rpm-ostree
	fi
fi

# say KEY TEXT prints KEY=LINE for each line of the text.
say() {
	printf '%s\n' "$2" | while IFS= read -r line; do
		printf '%s=%s\n' "$1" "$line"
	done
}
