# Takes ORCHD_VERSION. Prints the kubeadm and the kubelet in use that have another version, and that no package would replace.
judge() {
	[ -f "$1" ] || return 0
	file=$(readlink -f "$1")
	case $file in /usr/bin/* | /bin/*) return 0 ;; esac
	case "$("$@" 2>/dev/null) " in *"v$ORCHD_VERSION"[!0-9]*) return 0 ;; esac
	dpkg-query -S "$file" >/dev/null 2>&1 || rpm -qf "$file" >/dev/null 2>&1 || echo "$1"
}

judge "$(command -v kubeadm)" version -o short
for word in $(systemctl show -p ExecStart kubelet 2>/dev/null); do
	case $word in path=*/kubelet) judge "${word#path=}" --version ;; esac
done
