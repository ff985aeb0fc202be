echo "kubeadm=$(kubeadm version -o short 2>/dev/null)"
echo "kubelet=$(kubelet --version 2>/dev/null)"
echo "addresses=$(hostname -I 2>/dev/null)"
ip -o address show scope global 2>/dev/null | while read -r line; do echo "ip=$line"; done
echo "socket=$(own_socket)"
echo sockets=$(usual_sockets)
if [ -e /etc/kubernetes/kubelet.conf ]; then
	echo enrolled=yes
	echo "kubelet_server=$(grep -E '^ *"?server"?:' /etc/kubernetes/kubelet.conf)"
	[ ! -f /var/lib/kubelet/kubeadm-flags.env ] || echo "kubelet_flags=$(tr '\n' ' ' </var/lib/kubelet/kubeadm-flags.env)"
fi
for file in /etc/systemd/system/kubelet.service.d/*.conf /etc/default/kubelet /etc/sysconfig/kubelet; do
	[ ! -f "$file" ] || echo "kubelet_flags=$(grep -E '^[^#]*KUBELET_EXTRA_ARGS=' "$file" | tr '\n' ' ')"
done
[ ! -e "$before_join" ] || echo half_joined=yes
[ ! -e "$unsettled" ] || echo unsettled=yes
for manifest in /etc/kubernetes/manifests/*; do
	[ ! -f "$manifest" ] || echo "manifest=$manifest"
done
