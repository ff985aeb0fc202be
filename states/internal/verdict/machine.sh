# Prints a line for each fact, with sizes in KiB.
echo "cgroups $(stat -f -c %T /sys/fs/cgroup)"
for folder in /etc/kubernetes /var/cache /var/lib/containerd /var/lib/containers; do
	[ ! -d $folder ] || echo "disk $folder $(df -Pk $folder | tail -n 1 | tr -s ' ' | cut -d ' ' -f 2,4)"
done
[ ! -d /var/lib/etcd ] || echo "etcd $(du -sk /var/lib/etcd/. 2>/dev/null | cut -f 1)"
ls /var/cache/orchd 2>/dev/null | sed 's/^/fetched /'
