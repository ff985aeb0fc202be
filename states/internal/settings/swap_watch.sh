# Runs on the host as orchd-revert.service, and again after a reboot. It renames the file `armed` to `kept`,
# or by way of `reverting` to `reverted`. `pod` is empty for the kubelet.
cd /var/lib/orchd/revert || exit 0
for name in path pod url seconds; do IFS= read -r $name <$name; done

# Each manifest gets a folder of logs of its own, and each start of a unit an ID.
instances() {
	if [ -n "$pod" ]; then
		ls -d /var/log/pods/kube-system_"$pod"_* 2>/dev/null
	else
		systemctl show -p InvocationID kubelet
	fi
}
[ "$1" != instances ] || { instances; exit 0; }

uptime() { cut -d . -f 1 /proc/uptime; }
healthy() { curl -q -gfsk -m 5 --noproxy '*' -o /dev/null "$url"; }

keeps_crashing() {
	if [ -n "$pod" ]; then
		[ -n "$new" ] && ls "$new"/*/[3-9].log >/dev/null 2>&1
	else
		[ -n "$new" ] && [ "$(systemctl show -p NRestarts --value kubelet)" -ge 3 ]
	fi
}

last_words() {
	if [ -n "$pod" ] && [ -n "$new" ]; then
		for log in $(ls -t "$new"/*/*.log); do
			sed -E 's/^[^ ]+ std(out|err) [FP] ?//' "$log" | grep . | tail -n 4 | grep . && return
		done
	fi
	journalctl --no-pager -q -b -o cat -n 300 -u kubelet | grep -E "^(E[0-9]{4} |panic).*$pod" | grep -v 'connection refused' | tail -n 2
} 2>/dev/null

give_up() {
	{ echo "$1"; last_words | sed 's/^/  /'; } >why
	mv armed reverting
}

await_health() {
	deadline=$(($(uptime) + $1))
	until healthy; do [ "$(uptime)" -lt $deadline ] && sleep 1 || return; done
}

# A kubelet that has not reached an API server since it started deletes no pod, and the old pod waits for the new one to go.
evict_new_pod() {
	systemctl stop kubelet
	for folder in $(instances | grep -vxFf before); do
		kill -KILL $(grep -ls "pod${folder##*_}" /proc/[0-9]*/cgroup | cut -d / -f 3) 2>/dev/null
	done
	systemctl start kubelet
}

deadline=$(($(uptime) + seconds)) streak=0 new=
while [ -e armed ]; do
	seen=$new
	new=$(instances | grep -vxFf before | head -n 1)
	if [ -n "$new" ] && [ "$new" = "$seen" ] && healthy; then streak=$((streak + 1)); else streak=0; fi
	if [ $streak -ge 4 ]; then
		mv armed kept
	elif [ $streak = 0 ] && keeps_crashing; then
		give_up "keeps crashing"
	elif [ $streak = 0 ] && [ "$(uptime)" -ge $deadline ]; then
		give_up "was not healthy within ${seconds}s"
	else
		sleep 1
	fi
done

if [ -e reverting ]; then
	# The kubelet skips dot-files.
	draft=${path%/*}/.orchd.revert
	cp -p old "$draft" && sync "$draft" && mv -f "$draft" "$path" || exit
	if [ -z "$pod" ]; then
		systemctl reset-failed kubelet
		systemctl restart kubelet
	elif ! await_health 45; then
		evict_new_pod
	fi
	await_health 120
	mv reverting reverted
fi
sync .
systemctl -q --no-reload disable orchd-revert.service
rm -f /etc/systemd/system/orchd-revert.service old
