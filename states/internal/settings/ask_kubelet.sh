# Takes a configuration on standard input. A kubelet reads and validates that, and then stops over the lock file that it lacks.
# Should it ever go on, it has no runtime, no cluster and no folder of the real one's.
# With ORCHD_ON_PATH it is that kubelet and not the running one, and ORCHD_GATES are the feature gates of its command line.
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/config.yaml" || exit
pid=$(systemctl show -p MainPID kubelet)
program=/proc/${pid#*=}/exe
[ -e "$program" ] && [ -z "$ORCHD_ON_PATH" ] || program=kubelet
said=$(timeout 60 "$program" --config "$scratch/config.yaml" --exit-on-lock-contention ${ORCHD_GATES:+"--feature-gates=$ORCHD_GATES"} \
	--root-dir "$scratch/root" --cert-dir "$scratch/pki" --container-runtime-endpoint "unix://$scratch/none" 2>&1 </dev/null)
case $said in
*"strict decoding error"*) ;;
*"no lock file specified"*) exit 0 ;;
esac
printf '%s\n' "$said" | grep -E 'strict decoding error|command failed|^panic' | sed 's/^.* err=//' | head -n 1 | grep . || printf '%s\n' "$said" | tail -n 1
exit 1
