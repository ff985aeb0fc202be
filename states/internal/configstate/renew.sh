# Takes kubeadm's configuration on standard input, ORCHD_NAMES, ORCHD_SCRATCH; and if the API server gets more names, ORCHD_PKI and
# ORCHD_WIDER: a configuration that has them all, and ORCHD_SCRATCH as its folder of certificates.
umask 077
scratch=$ORCHD_SCRATCH pki=$ORCHD_PKI
rm -rf "$scratch" && mkdir -p "$scratch" || exit
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/config" || exit

# kubeadm goes on where orchd has died, so it must not write to the connection.
quietly() { "$@" >"$scratch/said" 2>&1 </dev/null || { tail -n 5 "$scratch/said" >&2; exit 1; }; }

for name in $ORCHD_NAMES; do
	# `certs renew` takes the names from the old certificate, and `init phase certs` keeps a file that is there.
	if [ "$name" = apiserver ] && [ -n "$ORCHD_WIDER" ]; then
		printf '%s\n' "$ORCHD_WIDER" >"$scratch/wider" && ln -s "$pki/ca.crt" "$pki/ca.key" "$scratch" || exit
		quietly kubeadm init phase certs apiserver --config "$scratch/wider"
		chmod 644 "$scratch/apiserver.crt" && mv -f "$scratch/apiserver.key" "$scratch/apiserver.crt" "$pki/" || exit
	else
		quietly kubeadm certs renew "$name" --config "$scratch/config"
		# For a certificate that it cannot renew, it only says so.
		! grep -E '^(MISSING!|Detected external)' "$scratch/said" >&2 || exit 1
	fi
done
