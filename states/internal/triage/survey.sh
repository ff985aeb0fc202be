# Prints KEY=VALUE lines on what any host of the cluster needs. It changes nothing.
echo "clock=$(date +%s)"
echo "boot=$(cat /proc/sys/kernel/random/boot_id)"
for unit in containerd crio docker cri-docker etcd haproxy keepalived kubelet; do
	state=$(systemctl show -p LoadState -p ActiveState -p SubState -p UnitFileState $unit 2>/dev/null)
	case $state in
	*LoadState=not-found* | "") continue ;;
	*UnitFileState=enabled*) ;;
	*) [ $unit = kubelet ] || grep -qs "/$unit.sock" /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml || continue ;;
	esac
	echo "unit=$unit"
	case $state in
	*ActiveState=inactive* | *ActiveState=failed*) echo "stopped=$unit" ;;
	*SubState=auto-restart*) echo "crashing=$unit keeps crashing: $(journalctl --no-pager -q -o cat -n 50 -u $unit 2>/dev/null | grep -iE 'err|fail|panic' | grep -v "^$unit.service" | tail -n 1 | cut -c 1-300)" ;;
	esac
done
for folder in /etc/kubernetes /var/lib/etcd /var/lib/kubelet /var/lib/containerd /var/lib/containers /var/log; do
	[ -d $folder ] || continue
	set -- $(df -Pk $folder 2>/dev/null | tail -n 1) $(df -Pi $folder 2>/dev/null | tail -n 1)
	[ $# = 12 ] || continue
	if [ "$4" -lt 102400 ] && [ $(($4 * 20)) -lt "$2" ] || { [ "$8" != 0 ] && [ "${10}" = 0 ]; }; then echo "full=$6"; fi
done
for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ ! -f /etc/kubernetes/manifests/$name.yaml ] || echo "$name=$(base64 -w 0 </etc/kubernetes/manifests/$name.yaml)"
done
[ ! -s /etc/kubernetes/kubelet.conf ] || echo "joined=yes"
! grep -qs kubelet-client-current /etc/kubernetes/kubelet.conf || echo "rotates=yes"
! command -v kubeadm >/dev/null || echo "kubeadm=yes"
[ ! -d /var/lib/etcd/member ] || echo "member=yes"
server=$(grep -s -m 1 'server:' /etc/kubernetes/admin.conf)
echo "endpoint=${server##* }"
