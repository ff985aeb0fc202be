# What the tests do by hand on a real host. Takes MANAGER.
old=core/stable/v1.33 new=core/stable/v1.34

# offer REPOSITORY NAME VERSION builds a package. It takes NEEDS, CONFLICTS, OBSOLETES, PROGRAM and SCRIPT.
offer() {
	work=$(mktemp -d)
	mkdir -p "/srv/$1"
	if [ "$MANAGER" = apt ]; then build_deb "$@"; else build_rpm "$@"; fi >"$work/log" 2>&1 || { cat "$work/log"; return 1; }
}

build_deb() {
	mkdir -p "$work/p/DEBIAN" "$work/p/usr/bin"
	: >"$work/p/usr/$2" # dpkg forgets a package that has no file of its own
	[ -z "$PROGRAM" ] || install /dev/null "$work/p/usr/bin/$PROGRAM"
	[ -z "$SCRIPT" ] || printf '#!/bin/sh\n%s\n' "$SCRIPT" | install /dev/stdin "$work/p/DEBIAN/postinst"
	printf '%s\n' "Package: $2" "Version: $3-1" "Architecture: all" "Maintainer: test" "Description: test" \
		${NEEDS:+"Depends: $NEEDS"} ${CONFLICTS:+"Conflicts: $CONFLICTS"} >"$work/p/DEBIAN/control"
	dpkg-deb -Znone -b "$work/p" "/srv/$1/$2-$3.deb"
}

build_rpm() {
	printf '%s\n' "Name: $2" "Version: $3" "Release: 1" "BuildArch: noarch" "Summary: test" "License: MIT" "AutoReqProv: no" \
		${NEEDS:+"Requires: $NEEDS"} ${CONFLICTS:+"Conflicts: $CONFLICTS"} ${OBSOLETES:+"Obsoletes: $OBSOLETES"} \
		${SCRIPT:+"Provides: /bin/sh"} %description ${SCRIPT:+%post "$SCRIPT"} \
		${PROGRAM:+%install "install -D /dev/null %{buildroot}/usr/bin/$PROGRAM"} %files ${PROGRAM:+"/usr/bin/$PROGRAM"} >"$work/spec"
	rpmbuild -bb -D "_topdir $work" -D "_rpmdir /srv/$1" -D "_rpmfilename $2-$3.rpm" -D '__os_install_post %nil' "$work/spec"
}

# have REPOSITORY NAME VERSION is offer, and installs the package.
have() {
	offer "$@"
	if [ "$MANAGER" = apt ]; then dpkg -i "/srv/$1/$2-$3.deb"; else rpm -U "/srv/$1/$2-$3.rpm"; fi >/dev/null
}

index() {
	if [ "$MANAGER" = apt ]; then (cd "/srv/$1" && apt-ftparchive packages . >Packages); else createrepo_c -q --no-database "/srv/$1"; fi
}

# source_at NAME REPOSITORY
source_at() {
	case $MANAGER in
	apt) echo "deb [trusted=yes] file:/srv/$2 ./" >"/etc/apt/sources.list.d/$1.list" ;;
	dnf) printf '%s\n' "[$1]" "name=$1" "baseurl=file:///srv/$2" gpgcheck=0 >"/etc/yum.repos.d/$1.repo" ;;
	zypper) printf '%s\n' "[$1]" "name=$1" "baseurl=dir:///srv/$2" type=rpm-md enabled=1 gpgcheck=0 >"/etc/zypp/repos.d/$1.repo" ;;
	esac
}

publish() {
	index main
	source_at others main
}

hold() {
	case $MANAGER in
	apt) apt-mark hold "$@" ;;
	dnf) rpm -q --qf '%{NAME}-0:%{VERSION}-%{RELEASE}.*\n' "$@" >>/etc/dnf/plugins/versionlock.list ;;
	zypper) printf 'type: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: %s\n\n' "$@" >>/etc/zypp/locks ;;
	esac >/dev/null
}

holds() {
	case $MANAGER in
	apt) apt-mark showhold ;;
	dnf) sed -n '/^[^#]/s/-0:.*//p' /etc/dnf/plugins/versionlock.list ;;
	zypper) sed -n 's/^solvable_name: //p' /etc/zypp/locks ;;
	esac | sort | xargs
}

# Prints NAME=VERSION for each of the tests' packages that is wholly installed.
installed() {
	if [ "$MANAGER" = apt ]; then
		dpkg-query -W -f '${db:Status-Status} ${Maintainer} ${Package}=${Version}\n' | sed -n 's/^installed test \(.*\)-1$/\1/p'
	else
		rpm -qa --qf '%{NAME}=%{VERSION}\n'
	fi | sort | xargs
}

# reset takes away all that an earlier test did, and makes the host the manager's distribution.
reset() {
	[ -e /root/status ] || cp /var/lib/dpkg/status /root/status
	cp /root/status /var/lib/dpkg/status
	rm -rf /srv/* /etc/os-release /etc/apt/preferences /etc/apt/sources.list.d/* /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/locks \
		/etc/zypp/zypp.conf* /var/lib/rpm /var/lib/dnf /var/lib/orchd /var/cache/dnf /var/cache/zypp /var/lib/apt/lists/* \
		/var/lib/dpkg/updates/* /usr/bin/kube*
	mkdir -p /srv/main /etc/yum.repos.d /etc/zypp/repos.d
	rpm --initdb
	: >/etc/dnf/plugins/versionlock.list
	printf '[main]\nbest=True\nassumeyes=True\n' >/etc/dnf/dnf.conf
	printf '[main]\nenabled = false\n' >/etc/dnf/plugins/local.conf
	echo 9 >/etc/dnf/vars/releasever
	case $MANAGER in
	apt) echo ID=debian ;;
	dnf) printf 'ID=rocky\nID_LIKE="rhel centos fedora"\n' ;;
	zypper) printf 'ID=opensuse-leap\nID_LIKE="suse opensuse"\n' ;;
	esac >/etc/os-release
}
