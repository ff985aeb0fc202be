# The actions of `packages` that foresee an install of kube_packages.sh: NAME_offers, and after it NAME_try_move.
# They take ORCHD_SWITCHED, a count, and for each file that will be switched ORCHD_SOURCE_PATH_n and ORCHD_SOURCE_n.

# copy_sources FOLDER... fills $scratch/sources with all their files, as they will be after the switch.
copy_sources() {
	mkdir -p "$scratch/sources" "$scratch/cache" || return
	for dir; do
		[ ! -d "$dir" ] || cp -RL "$dir/." "$scratch/sources" 2>/dev/null # a broken link is no source
	done
	n=0
	while [ $((n += 1)) -le "$ORCHD_SWITCHED" ]; do
		eval "path=\$ORCHD_SOURCE_PATH_$n content=\$ORCHD_SOURCE_$n"
		case $path in
		*/apt/sources.list) path=$scratch/sources.list ;;
		*) path=$scratch/sources/${path##*/} ;;
		esac
		printf '%s\n' "$content" >"$path" || return
	done
}

# The host's indexes are copied, so that only the new source's is fetched.
apt_offers() {
	switched=
	if [ "$ORCHD_SWITCHED" -gt 0 ]; then
		cat /etc/apt/sources.list >"$scratch/sources.list" 2>/dev/null
		cp -a /var/lib/apt/lists "$scratch/lists" 2>/dev/null
		mkdir -p "$scratch/lists/partial" && copy_sources /etc/apt/sources.list.d || return
		switched="-o Dir::Etc::SourceList=$scratch/sources.list -o Dir::Etc::SourceParts=$scratch/sources
			-o Dir::State::Lists=$scratch/lists -o Dir::Cache=$scratch/cache"
	fi
	apt_get $switched -o APT::Update::Error-Mode=any update && capture apt-cache $switched madison $ORCHD_NAMES || return
	printf '%s\n' "$out" | while IFS=' |' read -r name version rest; do
		echo "offer=$name $version"
	done
}

apt_try_move() {
	echo offers_read=yes
	[ -e "$lifted" ] || apt_sound || return
	apt_exactly $switched -s --allow-change-held-packages $(at_version = '-*') >/dev/null && apt_foresee_all
}

# dnf keeps a repository's cache under its address, so the host's own serves.
dnf_offers() {
	switched=
	if [ "$ORCHD_SWITCHED" -gt 0 ]; then
		copy_sources /etc/distro.repos.d /etc/yum/repos.d /etc/yum.repos.d || return
		switched=--setopt=reposdir=$scratch/sources
	fi
	dnf_unexcluded $switched -q -y --refresh repoquery --available --qf 'offer=%{name} %{version}-%{release}\n' $ORCHD_NAMES
}

# The solver gets a copy of the version locks, less those that the install lifts.
dnf_try_move() {
	echo offers_read=yes
	list=$(grep -s '^locklist' /etc/dnf/plugins/versionlock.conf | cut -d = -f 2 | tr -d ' ')
	if [ -f "$list" ]; then
		cp -RL /etc/dnf/plugins "$scratch/plugins" && dnf_other_locks <"$list" >"$scratch/locks" || return
		{ grep -v '^locklist' /etc/dnf/plugins/versionlock.conf; echo "locklist = $scratch/locks"; } >"$scratch/plugins/versionlock.conf"
		switched="$switched --setopt=pluginconfpath=$scratch/plugins"
	elif [ -n "$(dnf_held)" ]; then
		return 0 # dnf 5 reads its locks from one place only
	fi
	dnf_solve dnf_unexcluded $switched install $(at_version -) && return
	locks=$(grep -s '^[^#]' "$scratch/locks" | tr '\n' ' ')
	[ -z "$locks" ] || echo "orchd lifts only a version lock that names one of its packages alone, and so not $locks" >&2
	return 1
}

dnf_other_locks() {
	while read -r entry || [ -n "$entry" ]; do
		for name in $ORCHD_NAMES; do
			! dnf_is_lock_of "$name" "$entry" || continue 2
		done
		printf '%s\n' "$entry"
	done
}

zypper_offers() {
	switched=
	if [ "$ORCHD_SWITCHED" -gt 0 ]; then
		copy_sources /etc/zypp/repos.d || return
		cp -a /var/cache/zypp/raw /var/cache/zypp/solv "$scratch/cache" 2>/dev/null
		switched="--reposd-dir $scratch/sources --cache-dir $scratch/cache"
	fi
	capture zypper --non-interactive --quiet $switched refresh || return
	out=$(zypper --non-interactive --no-refresh --quiet $switched search --details --match-exact --type package $ORCHD_NAMES)
	case $? in 0 | 104) ;; *) return 1 ;; esac # 104: none was found
	printf '%s\n' "$out" | while IFS='|' read -r state name type version rest; do
		echo offer=${name# } $version
	done
}

zypper_try_move() {
	echo offers_read=yes
	zypper_lift_locks && capture zypper_change $switched install --dry-run ${ORCHD_DOWNGRADE:+--oldpackage} --name $(at_version =) &&
		foresee $ORCHD_NAMES
}
