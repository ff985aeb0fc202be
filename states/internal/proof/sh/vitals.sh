# Prints KEY=VALUE lines, and leaves out what the host cannot tell.
export LC_ALL=C

kubelet_pid=0
for unit in kubelet containerd crio docker cri-docker; do
	load= active= sub= restarts= since= pid=
	while IFS== read -r key value; do
		case $key in
		LoadState) load=$value ;;
		ActiveState) active=$value ;;
		SubState) sub=$value ;;
		NRestarts) restarts=$value ;;
		ActiveEnterTimestampMonotonic) since=$value ;;
		MainPID) pid=$value ;;
		esac
	done <<END
$(systemctl show -p LoadState -p ActiveState -p SubState -p NRestarts -p ActiveEnterTimestampMonotonic -p MainPID $unit)
END
	case $load in '' | not-found) continue ;; esac
	echo "unit=$unit $active ${sub:-$active} ${restarts:-0} ${since:-0}"
	[ $unit != kubelet ] || kubelet_pid=${pid:-0}
done

read -r boot_id </proc/sys/kernel/random/boot_id
echo "boot_id=$boot_id"
[ -r /proc/uptime ] || exit 0
read -r uptime rest </proc/uptime
echo "uptime=$uptime"
echo "now=$(date +%s.%N)"
echo "system=$(systemctl is-system-running)"

echo "forwarding=$(cat /proc/sys/net/ipv4/ip_forward)"

# Sessions, one-off commands and what a timer or a socket starts fail for reasons of their own.
systemctl list-units --state=failed,auto-restart --plain --no-legend --no-pager | while read -r unit rest; do
	case $unit in *.scope | user@* | *-wait-online.service) continue ;; esac
	case $(systemctl show -p Transient -p TriggeredBy -- "$unit") in *Transient=yes* | *.timer*) continue ;; esac
	case $unit in *@*) systemctl show -p TriggeredBy -- "$unit" | grep -q '\.socket' && continue ;; esac
	echo "failed=$unit"
done

systemctl show --no-pager -p Id -p ActiveState -p NRestarts -p ActiveEnterTimestampMonotonic '*.service' | awk -F = '
	function finish() {
		if (is["NRestarts"] > 0 && is["ActiveState"] == "active" && is["Id"] !~ /getty|^(kubelet|containerd|crio|docker|cri-docker)\.service$/)
			print "restarted=" is["Id"], "active running", is["NRestarts"], is["ActiveEnterTimestampMonotonic"]
		is["NRestarts"] = 0
	}
	$0 == "" { finish() }
	{ is[$1] = $2 }
	END { finish() }'

for folder in / /run /tmp /var /var/log /var/lib/kubelet /var/lib/containerd /var/lib/containers /var/lib/docker /var/lib/etcd; do
	[ -d $folder ] || continue
	for flags in -P -Pi; do
		df $flags $folder 2>/dev/null | sed -n '2s/.* \([0-9]*\)% /disk=\1 /p'
	done
done

# Every runtime puts a container's ID into the name of its cgroup.
cat /proc/[0-9]*/cgroup 2>/dev/null | grep -oE '[0-9a-f]{64}' | sort -u | sed 's/^/alive=/'

for manifest in /etc/kubernetes/manifests/*; do
	[ ! -f "$manifest" ] || echo "manifest=$(stat -L -c %Z "$manifest") ${manifest##*/}"
done
for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ -f /etc/kubernetes/manifests/$name.yaml ] || continue
	ls -dt /var/log/containers/$name-*_kube-system_$name-*.log 2>/dev/null | sed -n "1s|.*/\([^_]*\)_.*-\([0-9a-f]*\)\.log|component=$name \1 \2|p"
done

[ "$kubelet_pid" != 0 ] && [ -r "/proc/$kubelet_pid/cmdline" ] || exit 0
tr '\0' '\n' <"/proc/$kubelet_pid/cmdline" | {
	previous=
	config() { [ ! -f "$1" ] || echo "config=$(base64 <"$1" | tr -d '\n')"; }
	while IFS= read -r argument; do
		echo "argument=$argument"
		case $previous in --config | --config-dir) argument=$previous=$argument ;; esac
		case $argument in
		--config=*) file=${argument#*=} ;;
		--config-dir=*) folder=${argument#*=} dropins=yes ;;
		esac
		previous=$argument
	done
	config "$file"
	[ -z "$dropins" ] || for file in "$folder"/*.conf; do config "$file"; done
}
exit 0
