# Follows pods.sh. Takes ORCHD_DATA, etcd's folder, ORCHD_ENDPOINT, ORCHD_CA_KEY and ORCHD_ENCRYPTION; calls of look_at follow. It changes nothing.

[ -z "$ORCHD_ENDPOINT" ] || ! command -v curl >/dev/null || answers "$ORCHD_ENDPOINT/livez" || echo "endpoint_down=yes" &

# A swap that a power cut has stopped half way leaves no member, and the new one beside the old.
folder=$ORCHD_DATA/member
for run in "$ORCHD_DATA"/orchd/*; do
	[ -d "$ORCHD_DATA/member" ] || [ ! -d "$run/old" ] || [ ! -d "$run/new" ] || folder=$run/new
	for mark in "$run" "$run/old" "$run/swapped" "$run/worked" "$run/undone"; do
		[ ! -e "$mark" ] || echo "mark=${mark#"$ORCHD_DATA"/orchd/}"
	done
done
[ ! -e "$ORCHD_DATA/member/condemned" ] || echo "condemned=yes"
[ ! -e "$folder/snap/db" ] || echo "folder=$folder"
[ "$ORCHD_DATA" = /var/lib/etcd ] || [ ! -e /var/lib/etcd/member/snap/db ] || echo "elsewhere=/var/lib/etcd"
[ ! -e /run/orchd-rescue/unstartable ] || echo "unstartable=yes"
[ ! -s "$ORCHD_CA_KEY" ] || echo "ca_key=yes"
[ ! -f "$ORCHD_ENCRYPTION" ] || tr ',{}' '\n\n\n' <"$ORCHD_ENCRYPTION" | tr -d "\"' \r" | sed -n 's/^-\{0,1\}name:\([^#]*\).*/key=\1/p'
existing=$ORCHD_DATA
while [ ! -d "$existing" ]; do existing=$(dirname "$existing"); done
set -- $(df -Pk "$existing" 2>/dev/null | tail -n 1)
echo "free=$4"
