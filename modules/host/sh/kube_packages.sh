# The actions of `packages` that may change kubeadm, kubelet and kubectl.
# They take ORCHD_NAMES, ORCHD_VERSION, which has no release, and ORCHD_DOWNGRADE.

# The holds that are lifted are on disk first, so that they are put back even after a power cut.
lifted=/var/lib/orchd/lifted-holds
fetched=/var/cache/orchd/$ORCHD_VERSION

# with_holds_lifted COMMAND... needs NAME_held, which prints the held ones of ORCHD_NAMES, NAME_unhold and NAME_hold.
with_holds_lifted() {
	held=$("${manager}_held") || return
	if [ -n "$held" ]; then
		mkdir -p "${lifted%/*}" && printf '%s\n' $held >"$lifted" && sync "$lifted" || return
	fi
	trap 'restore_holds; exit 1' HUP INT TERM
	{ [ -z "$held" ] || "${manager}_unhold" $held; } && "$@"
	result=$?
	restore_holds || return
	return "$result"
}

restore_holds() {
	[ -e "$lifted" ] || return 0
	held=$(cat "$lifted") || return
	[ -z "$held" ] || "${manager}_hold" $held || return
	rm -f "$lifted"
}

apt_held() {
	out=$(apt-mark showhold) || return
	for name in $out; do
		case " $ORCHD_NAMES " in *" $name "*) echo "$name" ;; esac
	done
}

# apt-mark does not wait for the lock, and apt_get does.
apt_unhold() { apt_get check && capture apt-mark unhold "$@"; }

apt_hold() {
	apt_get check 2>/dev/null
	capture apt-mark hold "$@"
}

# An install that was cut short leaves dpkg unusable until it has finished its work.
apt_mend() {
	[ ! -e "$lifted" ] || dpkg --force-confdef --force-confold --configure -a
	restore_holds
}

# at_version SEPARATOR [SUFFIX] prints ORCHD_NAMES as a manager wants them.
at_version() {
	for name in $ORCHD_NAMES; do
		echo "$name$1$ORCHD_VERSION$2"
	done
}

# if_fetched WORD... prints the words if the packages were downloaded beforehand.
if_fetched() { [ ! -d "$fetched/packages" ] || echo "$@"; }

apt_move() { apt_finish && with_holds_lifted apt_exactly $(if_fetched -o "Dir::Cache::Archives=$fetched/packages") $(at_version = '-*'); }

apt_exactly() { apt_get --no-remove ${ORCHD_DOWNGRADE:+--allow-downgrades} install "$@" && printf '%s\n' "$out"; }

# The first word for "every exclude" is dnf 4's, and the second dnf 5's.
dnf_unexcluded() { dnf_run --setopt='disable_excludes=all,*' "$@"; }

# dnf_is_lock_of NAME ENTRY. A pattern that may cover other packages is none.
dnf_is_lock_of() {
	case $2 in "$1"-[0-9]* | [0-9]*:"$1"-[0-9]*) ;; *) return 1 ;; esac
}

# dnf_locks NAME prints the package's version locks as `versionlock delete` takes them. Without the plugin there are none.
dnf_locks() {
	dnf_run -q versionlock list 2>/dev/null | while read -r entry; do
		if [ "$entry" = "Package name: $1" ]; then
			echo "$1"
		elif dnf_is_lock_of "$1" "$entry"; then
			echo "$entry"
		fi
	done
}

dnf_held() {
	for name in $ORCHD_NAMES; do
		[ -z "$(dnf_locks "$name")" ] || echo "$name"
	done
}

dnf_unhold() {
	capture dnf_run -y versionlock delete $(for name; do dnf_locks "$name"; done)
}

dnf_hold() { capture dnf_unexcluded -y versionlock add "$@"; }

dnf_mend() { restore_holds; }

dnf_move() { with_holds_lifted dnf_unexcluded -y install $(at_version -); }

# zypper works on a copy of the locks, so the host's own are never lifted.
zypper_mend() { :; }

zypper_lift_locks() {
	zypper_other_locks <"$scratch/locks" >"$scratch/others" && mv "$scratch/others" "$scratch/locks"
}

zypper_move() {
	zypper_lift_locks && zypper_change $(if_fetched --pkg-cache-dir "$fetched/packages") install ${ORCHD_DOWNGRADE:+--oldpackage} --name $(at_version =)
}

# zypper_other_locks copies the locks, which are paragraphs, but for those that match one of ORCHD_NAMES.
zypper_other_locks() {
	{ cat && printf '\n\n'; } | while read -r key value; do
		if [ -z "$key" ]; then
			[ -n "$ours" ] || printf '%s\n' "$lock"
			lock= ours=
			continue
		fi
		lock="$lock$key $value
"
		for name in $ORCHD_NAMES; do
			case $key$name in solvable_name:$value) ours=yes ;; esac
		done
	done
}
