# Follows the package library. Each manager has these functions:
#   _all                      prints NAME VERSION for every package; rpm's names end in .ARCH
#   _fetch NAME VERSION DIR   puts that package into DIR, from the cache or a repository
#   _offers NAME VERSION      succeeds if a repository has it
#   _newest NAME              prints the version that an upgrade would install
#   _put_back                 installs ORCHD_OLD, a list of NAME=VERSION, from the run's folder where they are in it
#   _take_off                 removes ORCHD_UNWANTED, a list of NAME or NAME=VERSION, and never what depends on them

package_file() (
	set +f
	for file in "$1"/*.deb "$1"/*.rpm; do
		if [ -f "$file" ]; then
			echo "$file"
			break
		fi
	done
)

# old_packages prints, for each of ORCHD_OLD, its saved file or else what the function $1 makes of its name and version.
old_packages() {
	for package in $ORCHD_OLD; do
		file=$(package_file "$undo_saved/packages/${package%%=*}_${package#*=}")
		echo "${file:-$("$1" "${package%%=*}" "${package#*=}")}"
	done
}

with_version() {
	echo "$1=$2"
}

apt_all() {
	out=$(dpkg-query -W -f '${db:Status-Status} ${binary:Package} ${Version}\n') || return
	printf '%s\n' "$out" | while read -r state package; do
		[ "$state" = not-installed ] || [ "$state" = config-files ] || echo "$package"
	done
}

apt_fetch() (
	set +f
	version=$2
	case $2 in *:*) version=${2%%:*}%3a${2#*:} ;; esac
	arch=*
	case $1 in *:*) arch=${1#*:} ;; esac
	cp "/var/cache/apt/archives/${1%:*}_${version}_"$arch.deb "$3" || { cd "$3" && apt-get -q download "$1=$2"; }
)

apt_offers() {
	apt-get -q --print-uris download "$1=$2"
}

apt_newest() {
	apt-cache policy "$1" | while read -r key value; do
		[ "$key" != Candidate: ] || echo "$value"
	done
}

apt_foresee() {
	apt_get -s --allow-downgrades install $ORCHD_PACKAGES && printf '%s\n' "$out" | grep -E '^(Inst|Remv) ' | cut -d ' ' -f 2
}

# apt_sparing ARGUMENT... runs apt-get, unless that would remove more than ORCHD_UNWANTED.
apt_sparing() {
	apt_get -s "$@" || return
	others=
	for name in $(printf '%s\n' "$out" | grep '^Remv ' | cut -d ' ' -f 2); do
		case " $ORCHD_UNWANTED " in
		*" $name "* | *" $name="* | *" $name:"*) ;;
		*) others="$others $name" ;;
		esac
	done
	if [ -n "$others" ]; then
		echo "that would also remove$others" >&2
		return 1
	fi
	apt_get "$@" && printf '%s\n' "$out"
}

# Only root can read the saved packages, and apt would fetch them as another user.
# An interrupted dpkg may fail to finish, since the package that is to go may be why.
apt_put_back() {
	apt_finish >/dev/null 2>&1
	[ -z "$ORCHD_OLD" ] || apt_sparing -o APT::Sandbox::User=root --allow-downgrades --no-install-recommends install $(old_packages with_version)
}

apt_take_off() {
	present=" $(apt_all | cut -d ' ' -f 1 | tr '\n' ' ') "
	set --
	for package in $ORCHD_UNWANTED; do
		case $present in
		*" ${package%%=*} "* | *" ${package%%=*}:"*) set -- "$@" "${package%%=*}" ;;
		esac
	done
	[ $# -eq 0 ] || apt_sparing remove "$@"
}

rpm_all() {
	out=$(rpm -qa --qf '%{NAME}.%{ARCH} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n') || return
	printf '%s\n' "$out" | grep -v '^gpg-pubkey\.'
}

nevra() {
	echo "${1%.*}-$2.${1##*.}"
}

# Unlike dnf and zypper, rpm refuses to remove what others need.
rpm_take_off() {
	set --
	for package in $ORCHD_UNWANTED; do
		case $package in *=*) package=$(nevra "${package%%=*}" "${package#*:}") ;; esac
		if rpm -q --quiet "$package"; then
			set -- "$@" "$package"
		fi
	done
	[ $# -eq 0 ] || rpm -e "$@"
}

# rpm_gather NAME VERSION FROM INTO
rpm_gather() {
	file=$(find "$3" -name "$(nevra "$1" "${2#*:}").rpm" | head -n 1)
	[ -n "$file" ] && cp "$file" "$4"
}

dnf_all() { rpm_all; }
dnf_take_off() { rpm_take_off; }

dnf_fetch() {
	rpm_gather "$1" "$2" /var/cache/dnf "$3" || { dnf_keep && dnf_run -q download --destdir "$3" "$(nevra "$1" "$2")"; }
}

dnf_offers() {
	[ -n "$(dnf_run -q repoquery "$(nevra "$1" "$2")")" ]
}

dnf_newest() {
	dnf_run -q repoquery --latest-limit 1 --qf '%{epoch}:%{version}-%{release}\n' "$1" | head -n 1
}

dnf_put_back() {
	[ -z "$ORCHD_OLD" ] || dnf_run -y install $(old_packages nevra)
}

zypper_all() { rpm_all; }
zypper_take_off() { rpm_take_off; }

zypper_fetch() {
	rpm_gather "$1" "$2" /var/cache/zypp/packages "$3" && return
	zypper --non-interactive --no-refresh --pkg-cache-dir "$3/cache" download "$1=$2" &&
		cp "$(find "$3/cache" -name '*.rpm' | head -n 1)" "$3" && rm -rf "$3/cache"
}

zypper_offers() {
	zypper --non-interactive --no-refresh search --details --match-exact --not-installed-only "$1=$2"
}

zypper_newest() {
	zypper --non-interactive --no-refresh info "${1%.*}" | while read -r key colon value; do
		[ "$key$colon" != Version: ] || echo "$value"
	done
}

zypper_put_back() {
	[ -z "$ORCHD_OLD" ] || zypper_change install --oldpackage $(old_packages with_version)
}
