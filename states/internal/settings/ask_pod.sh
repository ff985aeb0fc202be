# Takes ORCHD_PROGRAM, and its flags as arguments. The host has the program only as a running container's.
# With --version it reads its flags, and ends. Status 3 says that it does not run.
program=$(ls -l /proc/[0-9]*/exe 2>/dev/null | sed -n "s|.* \(/proc/[0-9]*/exe\) -> .*/$ORCHD_PROGRAM\$|\1|p" | head -n 1)
[ -n "$program" ] || exit 3
said=$(timeout 60 "$program" --version "$@" 2>&1 </dev/null) && exit
printf '%s\n' "$said" | grep -iE '^(error|E[0-9]{4} |flag provided|invalid|panic)' | head -n 2 | grep . || printf '%s\n' "$said" | head -n 2
exit 1
