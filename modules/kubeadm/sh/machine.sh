echo "kubeadm=$(kubeadm version -o short 2>/dev/null)"
echo "kubelet=$(kubelet --version 2>/dev/null)"
echo "addresses=$(hostname -I 2>/dev/null)"
[ ! -e /etc/kubernetes/kubelet.conf ] || echo enrolled=yes
[ ! -e "$before_join" ] || echo half_joined=yes
[ ! -e "$unsettled" ] || echo unsettled=yes
for manifest in /etc/kubernetes/manifests/*; do
	[ ! -f "$manifest" ] || echo "manifest=$manifest"
done
