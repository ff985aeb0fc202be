# Follows triage's pods.sh. Takes ORCHD_RUN and ORCHD_KEPT, and for etcd's data ORCHD_DATA. Each function may be called again.
# A script must not end half way because orchd has died.
trap '' HUP PIPE
run=$ORCHD_DATA/orchd/$ORCHD_RUN

halt() { systemctl stop kubelet && kill_pods kube-apiserver kube-controller-manager kube-scheduler "$@"; }

start() {
	for unit; do
		systemctl reset-failed "$unit" 2>/dev/null
		systemctl start "$unit" || return
	done
}

# keep PATH saves the file as it was before the run.
keep() {
	[ -f "$1" ] && [ ! -e "$ORCHD_KEPT$1" ] || return 0
	(umask 077 && mkdir -p "$(dirname "$ORCHD_KEPT$1")") && cp -pL "$1" "$ORCHD_KEPT$1.part" && sync "$ORCHD_KEPT$1.part" && mv "$ORCHD_KEPT$1.part" "$ORCHD_KEPT$1"
}

# place writes the files on standard input, each a line "MODE PATH :CONTENT" in base64. With `place missing`, one that is there stays.
place() {
	while read -r mode name content; do
		path=$(printf %s "$name" | base64 -d) || return
		[ -z "$1" ] || [ ! -s "$path" ] || continue
		[ ! -L "$path" ] || path=$(readlink -f "$path") || return
		# The kubelet skips dot-files.
		draft=${path%/*}/.orchd.rescue
		keep "$path" && (umask 022 && mkdir -p "${path%/*}") && (umask 077 && printf %s "${content#:}" | base64 -d >"$draft") || return
		if [ -f "$path" ]; then chown --reference="$path" "$draft" && chmod --reference="$path" "$draft"; else chmod "$mode" "$draft"; fi || return
		sync "$draft" && mv -f "$draft" "$path" || return
	done
}

# set_aside moves the member's folder out of etcd's way. One that etcd has made since a first try is kept too.
set_aside() {
	(umask 077 && mkdir -p "$run") && rm -f /run/orchd-rescue/unstartable || return
	[ -e "$ORCHD_DATA/member" ] || return 0
	if [ -e "$run/old" ]; then mv -T "$ORCHD_DATA/member" "$run/old.$(date +%s)"; else mv -T "$ORCHD_DATA/member" "$run/old"; fi
}

mark() { : >"$1" && sync "$1" "${1%/*}" "$ORCHD_DATA"; }

swap() {
	[ ! -e "$run/swapped" ] || return 0
	halt etcd && place || return
	mark "$ORCHD_DATA/orchd/unfinished" || return
	[ -z "$ORCHD_UNTIDY" ] || mark "$ORCHD_DATA/orchd/untidy" || return
	[ -z "$ORCHD_WORKED" ] || mark "$run/worked" || return
	if [ -d "$run/new" ]; then set_aside && mv -T "$run/new" "$ORCHD_DATA/member" || return; fi
	[ -z "$ORCHD_UNDOES" ] || mark "$ORCHD_DATA/orchd/$ORCHD_UNDOES/undone" || return
	mark "$run/swapped"
}

finish() { rm -f "$ORCHD_DATA/orchd/unfinished" "$ORCHD_DATA/orchd/untidy" /run/orchd-rescue/unstartable; }

put_back() {
	undone=$ORCHD_DATA/orchd/$ORCHD_UNDOES
	[ ! -e "$undone/undone" ] || return 0
	halt etcd && finish || return
	if [ -d "$undone/old" ] || { [ -e "$undone/swapped" ] && [ ! -e "$run/old" ]; }; then set_aside || return; fi
	[ ! -d "$undone/old" ] || mv -T "$undone/old" "$ORCHD_DATA/member" || return
	[ ! -e "$undone/swapped" ] || mark "$undone/undone"
}

# The ladder of ORCHD_POD: a note holds the rung, and its time is when that began.
note=/run/orchd-rescue/$ORCHD_RUN-$ORCHD_POD

look_at_ladder() {
	mkdir -p "${note%/*}" && { [ -s "$note" ] || echo 0 >"$note"; } || return
	case $(systemctl is-active kubelet) in inactive | failed) start kubelet || return ;; esac
	echo "rung=$(cat "$note")"
	echo "elapsed=$(($(date +%s) - $(stat -c %Y "$note")))"
	for log in $(logs_of "$ORCHD_POD"); do [ ! "$log" -nt "$note" ] || echo "start=$log"; done
	age=$(age_of "$ORCHD_POD")
	[ -z "$age" ] || echo "$ORCHD_POD.age=$age"
	echo "$ORCHD_POD.words=$(last_words "$ORCHD_POD" 2>/dev/null)"
}

# climb RUNG also ends the pod's sandbox: a kubelet that has reached no API server would wait for ever for the old pod to go.
climb() {
	systemctl stop kubelet && kill_pods "$ORCHD_POD" || return
	# An API server without its etcd takes the kubelet's calls, and keeps it waiting for minutes.
	[ "$ORCHD_POD" != etcd ] || kill_pods kube-apiserver || return
	for uid in $(logs_of "$ORCHD_POD" | grep -oE '_[0-9a-f]{32}/' | tr -d _/ | sort -u); do
		kill -KILL $(grep -ls "pod$uid" /proc/[0-9]*/cgroup | cut -d / -f 3) 2>/dev/null
	done
	place && echo "$1" >"$note" && start kubelet
}
