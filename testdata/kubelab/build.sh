# shellcheck shell=bash
# Builds the cache: a Debian root, an apt repository of the Kubernetes versions, and their images.

build() {
	local version
	install_tools
	[ "$(cat "$CACHE/done" 2>/dev/null)" = "$(cache_recipe)" ] && return
	rm -rf "$CACHE"/{done,repo,images}
	mkdir -p "$CACHE"/{repo,images}
	fetch "coredns-$COREDNS_VERSION" coredns=$COREDNS_VERSION
	for version in $VERSIONS; do build_packages "$version"; done
	for version in $(etcd_versions); do build_etcd "$version"; done
	(cd "$CACHE/repo" && dpkg-scanpackages --multiversion . >Packages 2>/dev/null)
	build_root
	build_images
	cache_recipe >"$CACHE/done"
}

# A recipe is a checksum of what something was built from, so that a change there builds it anew.
recipe() (
	cd "$HERE" || exit
	{ echo "$VERSIONS ${KUBELAB_FROM:+$ETCD_STEP}" $ETCD_VERSION $COREDNS_VERSION && find "$@" -type f | LC_ALL=C sort | xargs cat; } | sha256sum
)
cache_recipe() { recipe build.sh images.sh client root; }
cluster_recipe() { recipe build.sh images.sh client root hosts.sh cluster.sh corefile.yaml kubeadm.yaml workload.yaml; }

install_tools() {
	local packages=(mmdebstrap runc haproxy jq iproute2 openssh-client etcd-client busybox-static dpkg-dev)
	[ "$(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" = ${#packages[@]} ] && return
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# images_named PATTERN prints the images of that name which the versions of kubeadm ask for.
images_named() {
	local version
	for version in $VERSIONS; do
		"$CACHE/$version/bin/kubeadm" config images list --kubernetes-version "$version" | grep "$1"
	done | sort -u
}

etcd_versions() {
	if [ -z "${KUBELAB_FROM:-}" ]; then
		echo $ETCD_VERSION
	else
		images_named /etcd: | sed 's/.*://; s/-.*//' && echo $ETCD_STEP
	fi
}

# Debian's etcd 3.4 lacks the /livez and /readyz endpoints that kubeadm probes.
build_etcd() (
	[ -x "$CACHE/etcd-$1/etcd" ] && exit
	cd "$(mktemp -d)" || exit
	go mod init kubelab 2>/dev/null
	go get -tool go.etcd.io/etcd/server/v3@v"$1" 2>get.log || die "cannot fetch etcd: $(tail -3 get.log)"
	CGO_ENABLED=0 go build -o "$CACHE/etcd-$1/etcd" go.etcd.io/etcd/server/v3
)

# fetch FOLDER PACKAGE... installs from conda-forge into a folder of the cache.
fetch() {
	local dir=$CACHE/$1
	shift
	[ -e "$dir/done" ] && return
	rm -rf "$dir"
	micromamba create -q -y -p "$dir" -c conda-forge "$@" >/dev/null
	touch "$dir/done"
}

build_packages() {
	local name
	fetch "$1" kubernetes-{server,node,client}="$1"
	for name in kubeadm kubelet kubectl; do build_deb $name "$1" "$CACHE/$1/bin/$name"; done
}

build_deb() {
	local name=$1 version=$2 dir
	dir=$(mktemp -d)
	chmod 755 "$dir"
	install -D "$3" "$dir/usr/bin/$name"
	mkdir "$dir/DEBIAN"
	printf 'Package: %s\nVersion: %s-1.1\nArchitecture: all\nMaintainer: kubelab\nDescription: %s\n' \
		"$name" "$version" "$name" >"$dir/DEBIAN/control"
	dpkg-deb -Znone -b "$dir" "$CACHE/repo/${name}_$version.deb" >/dev/null
	rm -r "$dir"
}

build_root() {
	local root=$CACHE/rootfs sources=/etc/apt/sources.list.d/debian.sources
	local packages=systemd,systemd-sysv,dbus,openssh-server,sudo,containerd,runc,containernetworking-plugins
	packages+=,iproute2,iptables,conntrack,ethtool,socat,procps,kmod,curl,python3,busybox-static
	[ -e $sources ] || sources=/etc/apt/sources.list
	rm -rf --one-file-system "$root" # what a build that was cut short left
	mmdebstrap -q --variant=minbase --include=$packages bookworm "$root" $sources
	rm -f "$root"/etc/apt/sources.list{,.d/*} "$root"/etc/ssh/ssh_host_*
	cp -r "$HERE/root/." "$root"
	chmod 755 "$root"/usr/local/sbin/*
	chmod -R u+w "$root/etc"
	: >"$root/etc/resolv.conf"
	: >"$root/etc/machine-id"
	chroot "$root" sh -ec 'for name in iptables ip6tables; do update-alternatives --quiet --set $name /usr/sbin/$name-legacy; done'
	chroot "$root" sh -ec 'id ops >/dev/null 2>&1 || useradd -m -s /bin/bash -p "*" ops'
	chroot "$root" systemctl -q enable kubelet containerd ssh
	# These would reach past the container, into the kernel that it shares.
	chroot "$root" systemctl -q mask systemd-{sysctl,binfmt,modules-load,pstore,random-seed}.service \
		systemd-journald-audit.socket proc-sys-fs-binfmt_misc.{auto,}mount sys-kernel-{config,debug,tracing}.mount \
		{apt-daily,apt-daily-upgrade,fstrim,e2scrub_all}.timer e2scrub_reap.service console-getty.service
	mkdir -p "$root/srv/repo"
	cp -l "$CACHE"/repo/* "$root/srv/repo" -f
	chroot "$root" sh -ec "apt-get update -qq
		apt-get install -y -qq kubeadm=$FROM_VERSION-1.1 kubelet=$FROM_VERSION-1.1 kubectl=$FROM_VERSION-1.1
		apt-mark hold kubeadm kubelet kubectl" >/dev/null 2>&1
}
