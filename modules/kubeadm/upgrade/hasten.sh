# hasten runs beside kubeadm on the control plane ORCHD_NODE, and ends its old API server once that has stopped serving.
# It must not end it sooner, as while etcd is replaced: after a second outage the kubelet waits a minute before it watches its pods again.

# static_pid NAME prints the process of that static pod. Any pod may have a program of the name, so it goes by the container.
static_pid() {
	for link in /var/log/containers/"$1-$ORCHD_NODE"_kube-system_"$1"-*.log; do
		container=${link##*-}
		[ -L "$link" ] || continue
		for cgroup in $(grep -lsF "${container%.log}" /proc/[0-9]*/cgroup); do
			process=${cgroup%/*}
			! is_running "${process##*/}" "$1" || { echo "${process##*/}" && return; }
		done
	done
}

is_running() { [ -n "$1" ] && case $(readlink "/proc/$1/exe") in */"$2") ;; *) false ;; esac; }
flag_of() { tr '\0' '\n' <"/proc/$1/cmdline" | sed -n "s/^--$2=//p" | tail -n 1; }
is_listening() { cat /proc/net/tcp /proc/net/tcp6 | grep -q "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [0-9A-F:]* 0A "; }

hasten() {
	server=$(static_pid kube-apiserver) closed=
	[ -n "$server" ] || return 0
	port=$(flag_of "$server" secure-port)
	while sleep 1 && kill -0 $$; do
		if ! is_running "$server" kube-apiserver; then
			server=$(static_pid kube-apiserver) closed=
		elif is_listening "$port"; then
			closed=0
		elif [ -n "$closed" ] && [ $((closed += 1)) -gt 5 ]; then
			# It is stopping, and has had time to finish its requests. It would keep its watches open until the kubelet kills it after 30 s.
			kill -KILL "$server"
		fi
	done
}
