# Takes $patches. Prints config=BASE64, and patch=BASE64 for each of the kubelet's; and if the kubelet runs, argument=WORD for each, and newer=yes if the file has changed since it started.
export LC_ALL=C TZ=UTC
file=/var/lib/kubelet/config.yaml
[ ! -f $file ] || echo "config=$(base64 <$file | tr -d '\n')"
[ -z "$patches" ] || for patch in "$patches"/kubeletconfiguration*; do
	[ ! -f "$patch" ] || echo "patch=$(base64 <"$patch" | tr -d '\n')"
done
pid=$(systemctl show -p MainPID kubelet)
[ -r "/proc/${pid#*=}/cmdline" ] || exit 0
tr '\0' '\n' <"/proc/${pid#*=}/cmdline" | sed 's/^/argument=/'
started=$(systemctl show -p ExecMainStartTimestamp kubelet)
if [ -f $file ] && started=$(date -d "${started#*=}" +%s) && [ "$(stat -L -c %Y $file)" -gt "$started" ]; then
	echo newer=yes
fi
