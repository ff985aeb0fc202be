# Runs in a mount and a network namespace of its own, in a scratch folder. Takes ROOT, the cached root.
# The machine lasts until standard input ends.
set -e

assemble() {
	mkdir disk cgroups
	mount -t tmpfs -o mode=755 tmpfs disk
	mkdir disk/upper disk/work disk/root
	mount -t overlay overlay -o "lowerdir=$ROOT,upperdir=$PWD/disk/upper,workdir=$PWD/disk/work" disk/root
	mount -t cgroup2 cgroup2 cgroups
	mkdir "cgroups/$NAME"
}

configure() (
	ssh-keygen -qN '' -t ed25519 -f key
	etc=disk/root/etc
	rm -f $etc/ssh/ssh_host_* $etc/apt/sources.list $etc/apt/sources.list.d/* $etc/resolv.conf
	ssh-keygen -qN '' -t ed25519 -f $etc/ssh/ssh_host_ed25519_key
	echo "* $(cat $etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts
	install -m 644 key.pub $etc/ssh/authorized_keys
	printf '%s\n' 'HostKey /etc/ssh/ssh_host_ed25519_key' 'AuthorizedKeysFile /etc/ssh/authorized_keys' >$etc/ssh/sshd_config.d/test.conf
	echo node >$etc/hostname
	echo '127.0.0.1 localhost node' >$etc/hosts
	tr -d - </proc/sys/kernel/random/uuid >$etc/machine-id
	echo 'ops:x:1000:100::/tmp:/bin/bash' >>$etc/passwd
	echo 'ops:*:20000:0:99999:7:::' >>$etc/shadow
	echo 'ops ALL=(ALL) NOPASSWD: ALL' >$etc/sudoers.d/ops
	# The first row would reach into the kernel that the machine shares; the others only take time.
	for unit in systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service systemd-pstore.service \
		systemd-random-seed.service systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount \
		sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount swap.target systemd-remount-fs.service \
		timers.target getty.target e2scrub_reap.service ldconfig.service sshd-keygen.service systemd-journal-catalog-update.service; do
		ln -sf /dev/null "$etc/systemd/system/$unit"
	done
)

# plug runs in the boot's own network namespace, and takes the PID of a process outside it.
plug() {
	echo $$ >"cgroups/$NAME/$BOOT/cgroup.procs"
	ip link add eth0 address 02:00:00:00:00:02 type veth peer name wire netns "$1"
	nsenter -t "$1" -n sh -ec 'ip address add 192.0.2.1/24 dev wire; ip link set wire up'
	printf '%s\n' 'link set lo up' 'address add 192.0.2.2/24 dev eth0' 'link set eth0 up' | ip -batch -
	exec unshare --pid --fork --kill-child --mount --uts --ipc --cgroup sh machine.sh init
}

init() {
	cd disk/root
	mount -t proc proc proc
	mount -t sysfs -o ro sysfs sys
	mount -t cgroup2 cgroup2 sys/fs/cgroup
	mount -t tmpfs -o mode=755 tmpfs run
	mount -t tmpfs -o mode=755 tmpfs dev
	cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev
	mkdir dev/pts
	mount -t devpts -o newinstance,ptmxmode=0666,gid=5 devpts dev/pts
	ln -s pts/ptmx dev/ptmx
	mount --bind -o ro proc/sys proc/sys
	cat /proc/sys/kernel/random/uuid >run/boot_id
	mount --bind run/boot_id proc/sys/kernel/random/boot_id
	pivot_root . mnt
	cd /
	umount -l /mnt
	exec env -i container=other setpriv --bounding-set=$DROPPED /sbin/init
}

# A reboot in a PID namespace ends its init with SIGHUP; anything else is a power-off.
power() {
	status=129 BOOT=0
	while [ $status = 129 ] && mkdir "cgroups/$NAME/$((BOOT += 1))"; do
		status=0
		BOOT=$BOOT unshare --net sh machine.sh plug $$ </dev/null || status=$?
		ip link del wire 2>/dev/null || :
	done
}

dismantle() {
	while [ -d "cgroups/$NAME" ]; do
		echo 1 >"cgroups/$NAME/cgroup.kill"
		find "cgroups/$NAME" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.1
	done
}

if [ $# -gt 0 ]; then
	"$@"
fi
export NAME=orchd-realhost-$$
assemble
trap dismantle EXIT
trap '' INT TERM HUP PIPE
configure
(trap - INT TERM HUP PIPE; power) >&2 &
echo "$NAME"
cat >/dev/null
