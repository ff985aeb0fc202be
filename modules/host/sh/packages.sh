# Takes ORCHD_KEEP, the packages that must stay as they are; ORCHD_BARRED, a list of NAME=VERSION not to install; and ORCHD_LOCK_WAIT in seconds.
# Each manager has the functions NAME_keep, _owners, _refresh, _pending, _versions, _install, _try_install and _upgrade.
# Both lists are enforced through scratch files, so a killed script leaves no hold behind.
set -f

# packages ACTION... runs the actions in order with the host's package manager. An action may also be `room`.
packages() (
	choose_tool "$@" || exit
	umask 022
	scratch=$(mktemp -d) || exit
	[ "$*" = versions ] || keep_owners </dev/null
	status=0
	for action in keep "$@"; do
		case $action in
		room) check_room ;;
		*) "${tool}_$action" ;;
		esac </dev/null
		status=$?
		[ "$status" -eq 0 ] || break
	done
	rm -rf "$scratch"
	exit "$status"
)

# choose_tool ACTION... sets $tool, which begins the names of the functions that do these actions here.
choose_tool() {
	tool=$manager
	if [ -n "$updater" ] && [ "$*" != versions ]; then
		tool=$(echo "$updater" | tr - _)
		for action; do
			case $action in
			refresh | pending | stage) ;;
			*) fail "its root is read-only, and orchd installs no single package there; it only stages whole updates, with $updater" || return ;;
			esac
		done
	fi
	[ -n "$tool" ] || fail "orchd manages packages with apt, dnf or zypper, and ${ID:-this system} uses none of them"
}

fail() {
	printf '%s\n' "$*" >&2
	return 1
}

warn() {
	echo "orchd-warning=$*"
}

# among WORD LIST...
among() {
	case " $(shift && echo "$*") " in *" $1 "*) ;; *) return 1 ;; esac
}

# capture COMMAND... leaves the command's output in $out, and shows it only on failure.
capture() {
	out=$("$@" 2>&1) || fail "$out"
}

# Distributions have names of their own for Kubernetes' packages, so whatever owns the programs is kept too.
keep_owners() {
	set +f
	set -- /usr/bin/kubelet1.* # openSUSE's kubelet is a script that starts one of these
	set -f
	for program in kubelet kubeadm kubectl; do
		set -- "$@" "/usr/bin/$program" "/usr/local/bin/$program" "$(command -v "$program")"
	done
	for path; do
		shift
		[ -f "$path" ] || continue
		set -- "$@" "$path"
		target=$(readlink -f "$path")
		case ${target##*/} in *kube*) set -- "$@" "$target" ;; esac # a snap's link leads to snapd
	done
	[ $# -gt 0 ] && [ -n "$manager" ] || return 0
	for name in $("${manager}_owners" "$@" 2>/dev/null); do
		among "$name" $ORCHD_KEEP $ORCHD_MOVING || ORCHD_KEEP="$ORCHD_KEEP $name"
	done
}

refuse_kept() {
	for package in $ORCHD_PACKAGES; do
		! among "${package%%=*}" $ORCHD_KEEP || fail "${package%%=*} holds programs of Kubernetes, which change only in an upgrade" || return
	done
}

# foresee NAME... says that the solver would install or upgrade these.
foresee() {
	foreseen="$foreseen $*"
	[ $# -eq 0 ] || printf 'pending=%s\n' "$@"
}

# name_held_back NAME... warns of those that have an update, and are neither foreseen nor kept on purpose.
name_held_back() {
	back=
	for name; do
		among "$name" $foreseen $ORCHD_KEEP $back || back="$back $name"
	done
	[ -z "$back" ] || warn "held back, since $manager cannot meet the update's dependencies:$back"
}

rpm_versions() {
	capture rpm --version || return
	rpm -q --qf 'installed=%{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE}\n' $ORCHD_NAMES
	return 0 # rpm counts the packages that are missing
}

rpm_owners() {
	rpm -qf --qf 'owner %{NAME}\n' "$@" | grep '^owner ' | cut -d ' ' -f 2
}
