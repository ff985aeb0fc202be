# The actions of `packages` that may change kubeadm, kubelet and kubectl.
# They take ORCHD_NAMES, ORCHD_VERSION, which has no release, and ORCHD_DOWNGRADE.

# The holds that are lifted are on disk first, so that they are put back even after a power cut.
lifted=/var/lib/orchd/lifted-holds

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

# stage_sources writes ORCHD_SOURCE_1 and so on, with the suffixes in ORCHD_SUFFIXES, into $scratch/sources.
stage_sources() {
	mkdir -p "$scratch/sources" "$scratch/cache" "$scratch/lists/partial" || return
	n=0
	for suffix in $ORCHD_SUFFIXES; do
		n=$((n + 1))
		eval "content=\$ORCHD_SOURCE_$n"
		printf '%s\n' "$content" >"$scratch/sources/$n$suffix" || return
	done
}

apt_offers() {
	if [ -n "$ORCHD_SUFFIXES" ]; then
		stage_sources || return
		set -- -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$scratch/sources" \
			-o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/cache"
	fi
	apt_get "$@" -o APT::Update::Error-Mode=any update && capture apt-cache "$@" madison $ORCHD_NAMES || return
	printf '%s\n' "$out" | while IFS=' |' read -r name version rest; do
		echo "offer=$name $version"
	done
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

apt_move() {
	for name in $ORCHD_NAMES; do
		set -- "$@" "$name=$ORCHD_VERSION-*"
	done
	with_holds_lifted apt_exactly "$@"
}

apt_exactly() { apt_get --no-remove ${ORCHD_DOWNGRADE:+--allow-downgrades} install "$@" && printf '%s\n' "$out"; }

# The first word for "every exclude" is dnf 4's, and the second dnf 5's.
dnf_unexcluded() { dnf_run --setopt='disable_excludes=all,*' "$@"; }

dnf_offers() {
	if [ -n "$ORCHD_SUFFIXES" ]; then
		stage_sources || return
		set -- "--setopt=reposdir=$scratch/sources" "--setopt=cachedir=$scratch/cache"
	fi
	dnf_unexcluded "$@" -q -y --refresh repoquery --available --qf 'offer=%{name} %{version}-%{release}\n' $ORCHD_NAMES
}

# dnf_locks NAME prints the package's version locks as `versionlock delete` takes them. Without the plugin there are none.
dnf_locks() {
	dnf_run -q versionlock list 2>/dev/null | while read -r entry; do
		case $entry in
		"Package name: $1") echo "$1" ;;
		"$1"-[0-9]* | [0-9]*:"$1"-[0-9]*) echo "$entry" ;;
		esac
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

dnf_move() {
	for name in $ORCHD_NAMES; do
		set -- "$@" "$name-$ORCHD_VERSION"
	done
	with_holds_lifted dnf_unexcluded -y install "$@"
}

zypper_offers() {
	if [ -n "$ORCHD_SUFFIXES" ]; then
		stage_sources || return
		set -- --reposd-dir "$scratch/sources" --cache-dir "$scratch/cache"
	fi
	capture zypper --non-interactive --quiet "$@" refresh || return
	out=$(zypper --non-interactive --no-refresh --quiet "$@" search --details --match-exact --type package $ORCHD_NAMES)
	case $? in 0 | 104) ;; *) return 1 ;; esac # 104: none was found
	printf '%s\n' "$out" | while IFS='|' read -r state name type version rest; do
		echo offer=${name# } $version
	done
}

# zypper works on a copy of the locks, so the host's own are never lifted.
zypper_mend() { :; }

zypper_move() {
	zypper_other_locks <"$scratch/locks" >"$scratch/others" && mv "$scratch/others" "$scratch/locks" || return
	for name in $ORCHD_NAMES; do
		set -- "$@" "$name=$ORCHD_VERSION"
	done
	zypper_change install ${ORCHD_DOWNGRADE:+--oldpackage} --name "$@"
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
