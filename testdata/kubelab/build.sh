# shellcheck shell=bash
# Builds the cache: a Debian root, an apt repository of two Kubernetes versions, and their images.

build() {
	install_tools
	[ -e "$CACHE/done" ] && return
	mkdir -p "$CACHE"/{repo,images}
	build_etcd
	build_version $FROM_VERSION
	build_version $TO_VERSION
	(cd "$CACHE/repo" && dpkg-scanpackages --multiversion . >Packages 2>/dev/null)
	build_image registry.k8s.io/etcd:$ETCD_VERSION-0 control "$CACHE/etcd"
	build_image registry.k8s.io/pause:3.10 common /bin/busybox
	build_image registry.k8s.io/pause:3.10.1 common /bin/busybox
	build_image kubelab.test/busybox:1 common /bin/busybox
	build_root
	touch "$CACHE/done"
}

install_tools() {
	local packages=(mmdebstrap runc haproxy jq iproute2 openssh-client etcd-client busybox-static dpkg-dev)
	[ "$(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed)" = ${#packages[@]} ] && return
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Debian's etcd 3.4 lacks the /livez and /readyz endpoints that kubeadm probes.
build_etcd() (
	[ -x "$CACHE/etcd" ] && exit
	cd "$(mktemp -d)" || exit
	go mod init kubelab 2>/dev/null
	go get -tool go.etcd.io/etcd/server/v3@v$ETCD_VERSION 2>get.log || die "cannot fetch etcd: $(tail -3 get.log)"
	CGO_ENABLED=0 go build -o "$CACHE/etcd" go.etcd.io/etcd/server/v3
)

build_version() {
	local version=$1 bin=$CACHE/$1/bin name
	if [ ! -e "$CACHE/$version/done" ]; then
		rm -rf "${CACHE:?}/$version"
		micromamba create -q -y -p "$CACHE/$version" -c conda-forge kubernetes-{server,node,client}="$version" >/dev/null
		touch "$CACHE/$version/done"
	fi
	for name in kubeadm kubelet kubectl; do build_deb $name "$version" "$bin/$name"; done
	for name in kube-apiserver kube-controller-manager kube-scheduler; do
		build_image "registry.k8s.io/$name:v$version" control "$bin/$name"
	done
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

# Writes a one-binary image in `docker save` format. Its default command acts as `pause` does.
build_image() {
	local tag=$1 group=$2 binary=$3 dir
	# shellcheck disable=SC2016 # expanded in the container
	local pause='[ "$0" = -v ] && exit; trap exit TERM INT; /bin/busybox sleep 2147483647 & wait'
	dir=$(mktemp -d)
	install -D "$binary" "$dir/root/bin/$(basename "$binary")"
	cp -L --parents /lib*/ld-linux*.so.* "$dir/root" # conda-forge's binaries name a loader
	tar -C "$dir/root" -cf "$dir/layer.tar" .
	jq -n --arg layer "sha256:$(sha256sum <"$dir/layer.tar" | cut -c1-64)" \
		--arg arch "$(dpkg --print-architecture)" --arg pause "$pause" '{
		architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
		config: {Env: ["PATH=/bin"], Entrypoint: ["/bin/busybox", "sh", "-c", $pause]}}' >"$dir/config.json"
	jq -n --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$dir/manifest.json"
	tar -C "$dir" -cf "$CACHE/images/$group-${tag##*/}.tar" manifest.json config.json layer.tar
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
	chmod 755 "$root/usr/local/sbin/kubelab-init"
	chmod -R u+w "$root/etc"
	: >"$root/etc/resolv.conf"
	: >"$root/etc/machine-id"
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
