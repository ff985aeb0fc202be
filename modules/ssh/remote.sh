# The functions of the long-lived shell on a host. Most use built-ins alone, since forks are
# what a command costs. Every variable begins with orchd_, so none is in a script's environment.
#
# A job is a set of files with one stem:
#   .sh .in .out .err   the script and its streams
#   .log                appended lines: "claim SHELL PID BOOT", "pid PID", "status N"
#   .stop               the job is cancelled
# A reply is a number of fields, each ended by the request's nonce, which is in no file.

orchd_field() { printf '\n%s\n' "$orchd_nonce"; }

orchd_nap() { sleep 0.05 || sleep 1; }

# orchd_hello NONCE SHELL replies with what makes the host unfit, if anything, and its boot ID.
# It fails on an unfit host.
orchd_hello() {
	orchd_nonce=$1 orchd_shell=$2 orchd_boot='' orchd_fit=false
	read -r orchd_boot </proc/sys/kernel/random/boot_id
	if ! command -v setsid >/dev/null; then
		printf 'setsid is not installed (util-linux and BusyBox have it)'
	elif [ "$(command -v printf)" != printf ]; then
		printf 'printf is not built into sh, so scripts would show in the process list'
	elif ! orchd_find_dir; then
		printf '%s cannot be made, or is not a writable folder of this user' "$orchd_dir"
	else
		orchd_fit=true
	fi
	orchd_field
	printf %s "$orchd_boot"
	orchd_field
	"$orchd_fit"
}

# XDG_RUNTIME_DIR will not do: it is emptied when the user's last connection ends.
orchd_find_dir() {
	orchd_uid=$(id -u)
	if [ "$orchd_uid" = 0 ]; then
		orchd_dir=/run/orchd
		[ -d "$orchd_dir" ] || mkdir -p -m 700 "$orchd_dir"
		return
	fi
	orchd_dir=${TMPDIR:-/tmp}/orchd-$orchd_uid
	mkdir -p -m 700 "$orchd_dir" && [ ! -L "$orchd_dir" ] && [ -O "$orchd_dir" ] && chmod 700 "$orchd_dir"
}

# orchd_fence NONCE GENERATION TOKEN replies with the generation of a holder that has overtaken
# this one, if the host has seen one, and then fails. Each holder leaves an empty file, so shells
# need no lock. On a full or read-only disk it goes among the jobs, and lasts until the reboot.
orchd_fence() {
	orchd_nonce=$1 orchd_marks=/var/lib/orchd orchd_newest=0 orchd_marked=false orchd_older=false
	[ "$orchd_uid" = 0 ] || orchd_marks=${HOME:-$orchd_dir}/.local/state/orchd
	for orchd_file in "$orchd_marks"/generation.*.* "$orchd_dir"/generation.*.*; do
		orchd_read_mark || continue
		if [ "$orchd_mark" = "$2.$3" ]; then
			orchd_marked=true
		elif [ "$orchd_seen" -lt "$2" ]; then
			orchd_older=true
		elif [ "$orchd_seen" -gt "$orchd_newest" ]; then
			orchd_newest=$orchd_seen
		fi
	done
	if [ "$orchd_newest" != 0 ]; then
		printf %s "$orchd_newest"
	elif "$orchd_marked" || orchd_leave_mark "generation.$2.$3"; then
		! "$orchd_older" || orchd_drop_marks "$2"
	fi
	orchd_field
	[ "$orchd_newest" = 0 ]
}

orchd_read_mark() {
	orchd_mark=${orchd_file##*/generation.}
	orchd_seen=${orchd_mark%%.*}
	case $orchd_seen in '' | *[!0-9]*) return 1 ;; esac
}

orchd_leave_mark() {
	if { [ -d "$orchd_marks" ] || mkdir -p "$orchd_marks"; } && printf '' >"$orchd_marks/$1"; then
		{
			exec </dev/null >/dev/null 2>&1
			sync "$orchd_marks"
		} &
	else
		printf '' >"$orchd_dir/$1"
	fi
}

# orchd_drop_marks GENERATION removes the marks that are older.
orchd_drop_marks() {
	for orchd_file in "$orchd_marks"/generation.*.* "$orchd_dir"/generation.*.*; do
		if orchd_read_mark && [ "$orchd_seen" -lt "$1" ]; then rm -f "$orchd_file"; fi
	done
}

# orchd_run NONCE JOB LIMIT MAY_START ENCODING SCRIPT ENCODING STDIN starts the job or waits
# for it. It replies with the status ("lost" or "unwritable" if none) and the output.
orchd_run() {
	orchd_nonce=$1 orchd_job=$orchd_dir/$2 orchd_status=
	if [ "$4" = true ] && [ ! -s "$orchd_job.log" ] && orchd_claim; then
		orchd_start "$3" "$5" "$6" "$7" "$8"
	elif [ "$4" = true ] && [ ! -s "$orchd_job.log" ]; then
		orchd_status=unwritable
	else
		orchd_await
	fi
	printf %s "${orchd_status:-lost}"
	orchd_field
	orchd_output "$3"
}

# orchd_output LIMIT replies with the start of stdout and of stderr, and whether either was trimmed.
orchd_output() {
	for orchd_file in "$orchd_job.out" "$orchd_job.err"; do
		[ ! -s "$orchd_file" ] || orchd_print_short || head -c "$(($1 + 1))" "$orchd_file"
		orchd_written=
		orchd_field
	done
	if [ -e "$orchd_job.out.head" ] || [ -e "$orchd_job.err.head" ]; then printf trimmed; fi
	orchd_field
}

# orchd_print_short spares a fork where the file has only a few bytes, $orchd_written. The count shows whether `read` has lost any.
orchd_print_short() {
	case $orchd_written in ? | ?? | [1-4]??) ;; *) return 1 ;; esac
	orchd_text=
	while IFS= read -r orchd_line && [ "${#orchd_text}" -le "$orchd_written" ]; do
		orchd_text="$orchd_text$orchd_line
"
	done <"$orchd_file"
	orchd_text=$orchd_text$orchd_line
	[ "${#orchd_text}" -eq "$orchd_written" ] && printf %s "$orchd_text"
}

# Appends are atomic, so of all the shells that claim a job exactly one finds itself first.
# An empty log is unclaimed, and must stay: a rival may have it open.
orchd_claim() {
	echo "claim $orchd_shell $$ $orchd_boot" >>"$orchd_job.log" &&
		orchd_read_log && [ "$orchd_owner" = "$orchd_shell" ]
}

orchd_read_log() {
	orchd_owner='' orchd_owner_pid='' orchd_owner_boot='' orchd_pid='' orchd_status=''
	[ -e "$orchd_job.log" ] || return
	while read -r orchd_key orchd_a orchd_b orchd_c; do
		case $orchd_key in
		claim) [ -n "$orchd_owner" ] || orchd_owner=$orchd_a orchd_owner_pid=$orchd_b orchd_owner_boot=$orchd_c ;;
		pid) orchd_pid=$orchd_a ;;
		status) orchd_status=$orchd_a ;;
		esac
	done <"$orchd_job.log"
	return 0
}

orchd_decode() {
	if [ "$1" = base64 ]; then printf %s "$2" | base64 -d; else printf %s "$2"; fi
}

# This shell has no terminal and writes nothing to the connection before it has recorded the
# status, so the loss of the connection harms neither it nor the script.
orchd_start() {
	orchd_status=unwritable
	if echo "$1 $orchd_job" >"$orchd_dir/$orchd_shell.current" &&
		orchd_decode "$2" "$3" >"$orchd_job.sh" && orchd_decode "$4" "$5" >"$orchd_job.in"; then
		{
			setsid sh "$orchd_job.sh" <"$orchd_job.in" >&3 3>&- 2>>"$orchd_job.err"
			orchd_status=$?
			read -r orchd_key orchd_written </proc/self/fdinfo/3 # Its first line is the offset.
		} 3>>"$orchd_job.out"
	fi
	echo "status $orchd_status" >>"$orchd_job.log"
	orchd_empty "$orchd_job.sh" "$orchd_job.in"
}

orchd_empty() {
	for orchd_file in "$@"; do
		[ ! -s "$orchd_file" ] || printf '' >"$orchd_file"
	done
}

orchd_await() {
	while orchd_busy; do
		sleep 0.2 || sleep 1
	done
	orchd_read_log
}

orchd_busy() {
	orchd_read_log && [ -z "$orchd_status" ] && [ "$orchd_owner_boot" = "$orchd_boot" ] &&
		{ orchd_alive "$orchd_owner_pid" || orchd_alive "$orchd_pid"; }
}

# orchd_running NONCE PREFIX replies with the name of a running job that begins so, if there is one.
orchd_running() {
	orchd_nonce=$1
	for orchd_job in "$orchd_dir/$2"*.log; do
		orchd_job=${orchd_job%.log}
		if orchd_busy; then
			printf %s "${orchd_job##*/}"
			break
		fi
	done
	orchd_field
}

# A zombie still takes signals, and in a container nothing may ever reap it.
orchd_alive() {
	[ -n "$1" ] && kill -0 "$1" || return
	orchd_stat=
	[ ! -e "/proc/$1/stat" ] || read -r orchd_stat <"/proc/$1/stat"
	case $orchd_stat in *") Z "*) return 1 ;; esac
}

# orchd_ends NONCE JOB STREAM LIMIT replies with the stream's end, its start, and, if it was
# trimmed, its start and its end before that.
orchd_ends() {
	orchd_nonce=$1 orchd_file=$orchd_dir/$2.$3
	tail -c "$4" "$orchd_file" | head -c "$4"
	orchd_field
	head -c "$(($4 + 1))" "$orchd_file"
	orchd_field
	cat "$orchd_file.head"
	orchd_field
	cat "$orchd_file.tail"
	orchd_field
}

# orchd_forget JOB empties the output of a job that has no receipt. It does not reply.
orchd_forget() { orchd_empty "$orchd_dir/$1.out" "$orchd_dir/$1.err"; }

# orchd_sweep removes the files of this shell's jobs that have no receipt. It does not reply.
orchd_sweep() { rm -f "$orchd_dir/$orchd_shell".job.*; }

# orchd_discard NONCE PREFIX replies with what went wrong.
orchd_discard() {
	orchd_nonce=$1
	rm -f "$orchd_dir/$2"* 2>&1
	orchd_field
}

# orchd_kill NONCE JOB LIMIT ends the job and its children, and replies with the output. A script
# records its PID before it looks for .stop, and this does the reverse, so one notices the other.
orchd_kill() {
	orchd_nonce=$1 orchd_job=$orchd_dir/$2
	printf '' >"$orchd_job.stop"
	orchd_read_log
	if [ -n "$orchd_pid" ] && [ -z "$orchd_status" ] && [ "$orchd_owner_boot" = "$orchd_boot" ]; then
		orchd_family=" $orchd_pid "
		orchd_signal TERM
		orchd_tries=20
		while [ "$orchd_tries" -gt 0 ] && orchd_family_alive; do
			orchd_nap
			orchd_tries=$((orchd_tries - 1))
		done
		orchd_signal KILL
	fi
	orchd_output "$3"
}

orchd_family_alive() {
	for orchd_member in $orchd_family; do
		if orchd_alive "$orchd_member"; then return 0; fi
	done
	return 1
}

# Children such as dpkg leave the process group, so they are also traced by parent and session.
orchd_signal() {
	orchd_before=
	while [ "$orchd_before" != "$orchd_family" ]; do
		orchd_before=$orchd_family
		for orchd_file in /proc/[0-9]*/stat; do
			if [ -e "$orchd_file" ] && read -r orchd_stat <"$orchd_file"; then
				orchd_adopt "${orchd_stat%% *}" ${orchd_stat##*) }
			fi
		done
	done
	kill "-$1" "-$orchd_pid"
	for orchd_member in $orchd_family; do kill "-$1" "$orchd_member"; done
}

# orchd_adopt PID STATE PARENT GROUP SESSION
orchd_adopt() {
	case $orchd_family in
	*" $1 "*) ;;
	*" $3 "* | *" $5 "*) orchd_family="$orchd_family$1 " ;;
	esac
}

# Only exec makes a shell let go of its streams, which would keep the session from ending.
orchd_start_watch() {
	{
		exec </dev/null >/dev/null 2>&1
		orchd_watch
	} &
}

# orchd_watch keeps the output of this shell's job from filling the host, and removes the
# shell's files once it has gone.
orchd_watch() {
	orchd_haste=0
	while orchd_alive "$$"; do
		if [ "$orchd_haste" -gt 0 ]; then
			orchd_haste=$((orchd_haste - 1))
			orchd_nap
		else
			sleep 1 || return
		fi
		if [ -s "$orchd_dir/$orchd_shell.current" ] && read -r orchd_limit orchd_job <"$orchd_dir/$orchd_shell.current"; then
			orchd_trim "$orchd_job.out"
			orchd_trim "$orchd_job.err"
		fi
	done
	sleep 5 # orchd_kill may still be reading the output.
	rm -f "$orchd_dir/$orchd_shell".*
}

orchd_trim() {
	[ -s "$1" ] && [ "$(stat -c %s "$1")" -gt "$((orchd_limit + 1048576))" ] || return
	[ -s "$1.head" ] || head -c "$orchd_limit" "$1" >"$1.head"
	tail -c "$orchd_limit" "$1" | head -c "$orchd_limit" >"$1.next"
	mv -f "$1.next" "$1.tail"
	orchd_empty "$1"
	orchd_haste=20
}
