# Takes ORCHD_ETCD_DATA, which may be empty, and follows stop_kubelet.sh.
echo $$ >"$joining"
trap 'rm -f "$joining"' EXIT
# Also before kubeadm removes the manifest that names this folder, so that a later run misses nothing.
[ -z "$ORCHD_ETCD_DATA" ] || rm -rf "$ORCHD_ETCD_DATA/member"
# The caller sees to the member: kubeadm only warns when it cannot remove it.
if command -v kubeadm >/dev/null; then kubeadm reset --force --skip-phases remove-etcd-member; fi
[ -z "$ORCHD_ETCD_DATA" ] || rm -rf "$ORCHD_ETCD_DATA/member"
rm -rf /etc/kubernetes/pki /etc/kubernetes/manifests/* /etc/kubernetes/*.conf /etc/kubernetes/tmp /var/lib/kubelet/pki
if running=$(crictl ps -q 2>/dev/null) && [ -z "$running" ]; then echo 'No container runs.'; fi
