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

# say KEY TEXT prints KEY=LINE for each line of the text.
say() {
	printf '%s\n' "$2" | while IFS= read -r line; do
		printf '%s=%s\n' "$1" "$line"
	done
}
