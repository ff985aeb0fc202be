# The action `fetch` follows NAME_try_move. It downloads what the install will need, and unpacks kubeadm and the kubelet into $fetched.

# unpack_programs COMMAND runs COMMAND NAME FOLDER for each that is still missing.
unpack_programs() {
	for name in $ORCHD_NAMES; do
		[ "$name" != kubectl ] && [ ! -x "$fetched/$name" ] || continue
		folder=$(mktemp -d "$fetched/.unpack.XXXXXX") || return
		(cd "$folder" && "$1" "$name" && mv usr/bin/"$name" "$fetched/$name")
		status=$?
		rm -rf "$folder"
		[ "$status" -eq 0 ] || return "$status"
	done
}

apt_fetch() {
	mkdir -p "$fetched/packages/partial" || return
	apt_exactly $switched -o "Dir::Cache::Archives=$fetched/packages" --download-only --allow-change-held-packages $(at_version = '-*') >/dev/null &&
		unpack_programs apt_unpack
}

# The cache gets no copy from a repository that is a local folder. `download` leaves a file that is there already.
apt_unpack() {
	(cd "$fetched/packages" && apt_get $switched download "$1=$ORCHD_VERSION-*") &&
		dpkg-deb -x "$(find "$fetched/packages" -name "${1}_*.deb" | tail -n 1)" .
}

# dnf installs only from its own cache, where the packages have no place that one could name.
dnf_fetch() {
	mkdir -p "$fetched" && capture dnf_unexcluded $switched -y install --downloadonly $(at_version -) && unpack_programs dnf_unpack
}

dnf_unpack() {
	capture dnf_unexcluded $switched -y install --downloadonly "--destdir=$PWD" "$1-$ORCHD_VERSION" && rpm_unpack "$1" .
}

zypper_fetch() {
	mkdir -p "$fetched/packages" &&
		capture zypper_change $switched --pkg-cache-dir "$fetched/packages" install --download-only --name $(at_version =) &&
		unpack_programs zypper_unpack
}

zypper_unpack() { rpm_unpack "$1" "$fetched/packages"; }

# rpm_unpack NAME FOLDER
rpm_unpack() {
	rpm2archive - <"$(find "$2" -name "$1-$ORCHD_VERSION*.rpm" | tail -n 1)" | tar -xz
}
