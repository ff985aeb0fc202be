# Takes ORCHD_BEFORE_JOIN.
echo "kubeadm=$(kubeadm version -o short 2>/dev/null)"
echo "kubelet=$(kubelet --version 2>/dev/null)"
echo "addresses=$(hostname -I 2>/dev/null)"
[ ! -e /etc/kubernetes/kubelet.conf ] || echo enrolled=yes
[ ! -e "$ORCHD_BEFORE_JOIN" ] || echo half_joined=yes
for manifest in /etc/kubernetes/manifests/*; do
	[ ! -f "$manifest" ] || echo "manifest=$manifest"
done
