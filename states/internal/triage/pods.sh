# Functions on the static pods, which need neither the runtime nor crictl.

# pids_of NAME goes by the cgroup too, since any pod may have a program of that name. Only a static pod's UID has no dashes.
pids_of() {
	for comm in $(grep -lsxF "$(printf %.15s "$1")" /proc/[0-9]*/comm); do
		! grep -qsE 'pod[0-9a-f]{32}' "${comm%/*}/cgroup" || echo "$comm" | cut -d / -f 3
	done
}

# age_of NAME prints for how many seconds it has run, and nothing if it does not.
age_of() {
	for pid in $(pids_of "$1" | head -n 1); do
		began=$(cut -d ' ' -f 22 "/proc/$pid/stat" 2>/dev/null) && echo $(($(cut -d . -f 1 /proc/uptime) - began / 100))
	done
}

# logs_of NAME lists them, the newest first.
logs_of() { ls -t /var/log/pods/kube-system_"$1"-*/"$1"/*.log 2>/dev/null; }

last_words() {
	for log in $(logs_of "$1" | head -n 2); do
		said=$(tail -n 200 "$log" | sed -E 's/^[^ ]+ std(out|err) [FP] ?//')
		printf '%s\n' "$said" | grep -E '^(panic|Error|F[0-9]{4} |flag provided)|"level":"(fatal|panic)"|"command failed"' | head -n 1 | cut -c 1-400 | grep . && return
	done
}

answers() { curl -q -gsk -m 3 --noproxy '*' -o /dev/null "$@"; }

# look_at NAME URL
look_at() {
	age=$(age_of "$1")
	[ -z "$age" ] || echo "$1.age=$age"
	# Without a probe or curl, it counts as healthy while it lasts.
	if [ -z "$2" ] || ! command -v curl >/dev/null; then [ "${age:-0}" -ge 20 ]; else answers -f "$2"; fi &&
		echo "$1.healthy=yes" || echo "$1.words=$(last_words "$1")"
}

# kill_pods NAME... lets etcd have no time to hand over, since its log is safe at any moment.
kill_pods() {
	for try in $(seq 100); do
		pids=$(for name; do pids_of "$name"; done)
		[ -n "$pids" ] || return 0
		kill -KILL $pids 2>/dev/null
		sleep 0.2
	done
	echo "the processes" $pids "do not end" >&2
	return 1
}
