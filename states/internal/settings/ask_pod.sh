# Takes ORCHD_POD, ORCHD_PROGRAM, and its flags as arguments. The host has the program only as a running container's.
# With --version it reads its flags, and ends. Status 3 says that it does not run.
# Any pod may have a program of that name, so only the static pod's own container counts.
program=
for log in /var/log/containers/"$ORCHD_POD"_kube-system_"$ORCHD_PROGRAM"-*.log; do
	container=${log##*-}
	[ -L "$log" ] || continue
	for cgroup in $(grep -lsF "${container%.log}" /proc/[0-9]*/cgroup); do
		case $(readlink "${cgroup%/*}/exe") in */"$ORCHD_PROGRAM") program=${cgroup%/*}/exe ;; esac
	done
done
[ -n "$program" ] || exit 3
said=$(timeout 60 "$program" --version "$@" 2>&1 </dev/null) && exit
printf '%s\n' "$said" | grep -iE '^(error|E[0-9]{4} |flag provided|invalid|panic)' | head -n 2 | grep . || printf '%s\n' "$said" | head -n 2
exit 1
