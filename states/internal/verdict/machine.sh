# Prints NAME VALUE lines, with sizes in KiB.
echo "cgroups $(stat -f -c %T /sys/fs/cgroup)"
for folder in /etc/kubernetes /var/cache /var/lib/containerd /var/lib/containers; do
	[ ! -d $folder ] || echo "free $folder $(df -Pk $folder | tail -n 1 | tr -s ' ' | cut -d ' ' -f 4)"
done
[ ! -d /var/lib/etcd ] || echo "etcd $(du -sk /var/lib/etcd/. 2>/dev/null | cut -f 1)"
