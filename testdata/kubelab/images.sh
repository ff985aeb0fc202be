# shellcheck shell=bash
# Builds the container images. Workers get those of the group `common`, other hosts `control` too.

build_images() {
	local version name
	for version in $VERSIONS; do
		for name in kube-apiserver kube-controller-manager kube-scheduler; do
			build_image control "$CACHE/$version/bin/$name" "registry.k8s.io/$name:v$version"
		done
		build_image common "$CACHE/$version/bin/kube-proxy" "registry.k8s.io/kube-proxy:v$version"
	done
	for version in $(etcd_versions); do build_image control "$CACHE/etcd-$version/etcd" "registry.k8s.io/etcd:$version-0"; done
	build_image common /bin/busybox registry.k8s.io/pause:3.10 registry.k8s.io/pause:3.10.1
	build_image common /bin/busybox kubelab.test/busybox:1
	# One CoreDNS answers to the names that all versions of kubeadm ask for.
	# shellcheck disable=SC2046 # a name a line
	build_image common "$CACHE/coredns-$COREDNS_VERSION/bin/coredns" $(images_named coredns)
	CGO_ENABLED=0 go build -C "$HERE/client" -o "$CACHE/client" main.go
	build_image common "$CACHE/client" kubelab.test/client:1
}

# build_image GROUP BINARY TAG... writes an image in `docker save` format. That of busybox acts as `pause` does.
build_image() {
	local group=$1 binary=$2 name=${2##*/} dir entrypoint
	shift 2
	dir=$(mktemp -d)
	install -D "$binary" "$dir/root/bin/$name"
	cp -L --parents /lib*/ld-linux*.so.* "$dir/root" # conda-forge's binaries name a loader
	add_libraries "$dir/root" "$binary"
	entrypoint=("/bin/$name")
	# shellcheck disable=SC2016 # expanded in the container
	case $name in
	busybox) entrypoint+=(sh -c '[ "$0" = -v ] && exit; trap exit TERM INT; /bin/busybox sleep 2147483647 & wait') ;;
	kube-proxy) add_iptables "$dir/root" && mkdir -p "$dir/root/usr/local" && ln -s /bin "$dir/root/usr/local/bin" ;;
	esac
	tar -C "$dir/root" -cf "$dir/layer.tar" .
	printf '%s\n' "${entrypoint[@]}" | jq -Rn --arg layer "sha256:$(sha256sum <"$dir/layer.tar" | cut -c1-64)" \
		--arg arch "$(dpkg --print-architecture)" '{
		architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
		config: {Env: ["PATH=/bin"], Entrypoint: [inputs]}}' >"$dir/config.json"
	jq -n '[{Config: "config.json", RepoTags: $ARGS.positional, Layers: ["layer.tar"]}]' --args "$@" >"$dir/manifest.json"
	tar -C "$dir" -cf "$CACHE/images/$group-${1##*/}.tar" manifest.json config.json layer.tar
	rm -r "$dir"
}

add_libraries() {
	{ ldd "$2" 2>/dev/null || true; } | awk '$3 ~ /^\// {print $3}' | xargs -r cp -L --parents -t "$1"
}

# kube-proxy runs the same iptables as the hosts.
add_iptables() (
	local name program=/usr/sbin/xtables-legacy-multi
	cd "$CACHE/rootfs" || exit
	cp ".$program" "$1/bin"
	cp -a --parents usr/lib/*/xtables "$1"
	# shellcheck disable=SC2016 # expanded in the chroot
	chroot . sh -c 'ldd "$0" /usr/lib/*/xtables/*.so' $program | awk '$3 ~ /^\// {print "." $3}' | sort -u | xargs cp -L --parents -t "$1"
	for name in ip{,6}tables{,-save,-restore}; do ln -s "${program##*/}" "$1/bin/$name"; done
)
