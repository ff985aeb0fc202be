# Follows a function `write`, which replaces ORCHD_PATH. Takes ORCHD_WATCH, the text of swap_watch.sh, and what that reads.
dir=/var/lib/orchd/revert
unit=orchd-revert.service

arm() (
	umask 077
	systemctl stop $unit 2>/dev/null
	rm -rf $dir && mkdir -p $dir && cd $dir && cp -pL "$ORCHD_PATH" old || exit
	note() { printf '%s\n' "$2" >"$1" || exit; }
	note watch "$ORCHD_WATCH"
	note key "$ORCHD_KEY"
	note component "$ORCHD_COMPONENT"
	note path "$(readlink -f "$ORCHD_PATH")"
	note pod "$ORCHD_POD"
	note url "$ORCHD_URL"
	note seconds "$ORCHD_SECONDS"
	note why ""
	sh watch instances >before
	umask 022
	note /etc/systemd/system/$unit "[Unit]
Description=Put back a file that orchd has swapped, unless its component proves healthy
StartLimitIntervalSec=0
[Service]
ExecStart=/bin/sh $dir/watch
Restart=on-failure
RestartSec=5
[Install]
WantedBy=multi-user.target"
	systemctl -q --no-reload enable $unit && : >armed || exit
	# It must outlast a power cut.
	sync ./* . .. /etc/systemd/system/$unit /etc/systemd/system /etc/systemd/system/multi-user.target.wants
	systemctl start $unit
)

if [ -e $dir/armed ] || [ -e $dir/reverting ]; then
	echo "the host is still watching another swap" >&2
	exit 1
fi
if ! { arm </dev/null && write; }; then
	rm -f $dir/armed
	exit 1
fi
[ -n "$ORCHD_POD" ] || systemctl restart --no-block kubelet
