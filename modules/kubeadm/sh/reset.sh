# Takes ORCHD_ETCD_DATA, which may be empty, and follows stop_kubelet.sh.
echo $$ >"$joining"
trap 'rm -f "$joining"' EXIT
# Also before kubeadm removes the manifest that names this folder, so that a later run misses nothing.
[ -z "$ORCHD_ETCD_DATA" ] || rm -rf "$ORCHD_ETCD_DATA/member"
# kubeadm reset knows nothing of another certificatesDir, which may hold the files of others too.
served=$(grep -s -e '--tls-cert-file=/.*/apiserver\.crt$' /etc/kubernetes/manifests/kube-apiserver.yaml | tail -n 1)
if served=${served#*=} && [ -n "$served" ]; then
	for name in ca sa front-proxy-ca front-proxy-client apiserver apiserver-kubelet-client apiserver-etcd-client \
		etcd/ca etcd/server etcd/peer etcd/healthcheck-client; do
		rm -f "${served%/*}/$name.key" "${served%/*}/$name.crt" "${served%/*}/$name.pub"
	done
fi
[ ! -f "$before_join/copied" ] || while read -r file; do rm -f "$file"; done <"$before_join/copied"
socket=$(own_socket "$last_socket")
[ -n "$socket" ] || socket=$(usual_sockets | head -n 1)
keep_socket "$socket" || true # a full disk must not keep the keys here
# The caller sees to the member: kubeadm only warns when it cannot remove it.
if command -v kubeadm >/dev/null; then kubeadm reset --force --skip-phases remove-etcd-member ${socket:+"--cri-socket=$socket"}; fi
[ -z "$ORCHD_ETCD_DATA" ] || rm -rf "$ORCHD_ETCD_DATA/member"
rm -rf /etc/kubernetes/pki /etc/kubernetes/manifests/* /etc/kubernetes/*.conf /etc/kubernetes/tmp /var/lib/kubelet/pki
if running=$(crictl ${socket:+"--runtime-endpoint=$socket"} ps -q 2>/dev/null) && [ -z "$running" ]; then echo 'No container runs.'; fi
