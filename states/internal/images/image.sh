# Takes ORCHD_SOCKET, ORCHD_IMAGE, and ORCHD_FULL_IMAGE for ctr. Status 3 says that the host lacks the tool, and 4 that the program did not get to answer.
containerd() { ctr --address "$ORCHD_SOCKET" --namespace k8s.io "$@"; }
has_containerd() { case $ORCHD_SOCKET in *containerd*) command -v ctr >/dev/null ;; *) return 1 ;; esac; }

# pull prints why the host cannot get the image. ctr comes second, since it knows only some of the runtime's mirrors and logins.
pull() {
	if command -v crictl >/dev/null; then
		set -- crictl --runtime-endpoint "unix://$ORCHD_SOCKET" --image-endpoint "unix://$ORCHD_SOCKET"
		"$@" inspecti "$ORCHD_IMAGE" >/dev/null 2>&1 && return
		said=$("$@" pull "$ORCHD_IMAGE" 2>&1) && return
	elif has_containerd; then
		containerd images list --quiet | grep -qxF "$ORCHD_FULL_IMAGE" && return
		said=$(containerd images pull --hosts-dir /etc/containerd/certs.d "$ORCHD_FULL_IMAGE" 2>&1) && return
	else
		return 3
	fi
	printf '%s\n' "$said" | tail -n 1
	return 1
}

# run PROGRAM ARGUMENT... runs it in the image's own files, read-only and without a network. No container is made.
run() {
	has_containerd || return 3
	root=$(mktemp -d) || return
	unshare --mount --net sh -c '
		ctr --address "$ORCHD_SOCKET" --namespace k8s.io images mount "$ORCHD_FULL_IMAGE" "$0" >/dev/null || exit
		PATH=$PATH:/usr/local/bin:/bin timeout 60 chroot --userspec=65534:65534 "$0" "$@"' "$root" "$@" </dev/null
	status=$?
	containerd images unmount --rm "$root" >/dev/null 2>&1
	rmdir "$root"
	case $status in 0) ;; 124 | 125 | 126 | 127) return 4 ;; *) return 1 ;; esac
}
