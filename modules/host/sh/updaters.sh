# The actions of `packages` on a host whose root is read-only. None changes the running system.

# The new snapshot sees the host's /var/cache but not its /tmp, so the locks must lie there.
transactional_update_keep() {
	rmdir "$scratch" && scratch=$(mktemp -d /var/cache/orchd.XXXXXX) && zypper_keep
}

transactional_update_refresh() { zypper_refresh; }

transactional_update_pending() { zypper_list_updates && foresee $updates; }

# Without --continue, a snapshot that is already staged would be thrown away.
transactional_update_stage() {
	case $ID in
	opensuse-microos | opensuse-tumbleweed) UPDATE_METHOD=dup ;;
	*) UPDATE_METHOD=up ;;
	esac
	for conf in /usr/etc/transactional-update.conf /etc/transactional-update.conf; do
		method=$(grep -s '^UPDATE_METHOD=' "$conf" | tail -n 1 | tr -d "\"'")
		[ -z "$method" ] || UPDATE_METHOD=${method#*=}
	done
	transactional-update --non-interactive --continue --drop-if-no-change "${UPDATE_METHOD%% *}"
}

rpm_ostree_keep() { :; }
rpm_ostree_refresh() { :; }

# Status 77 means that there is nothing new.
rpm_ostree_pending() {
	out=$(rpm-ostree upgrade --check 2>&1)
	case $? in
	0) foresee "$ID" ;;
	77) ;;
	*) fail "$out" ;;
	esac
}

rpm_ostree_stage() { rpm-ostree upgrade; }

bootc_keep() { :; }
bootc_refresh() { :; }

bootc_pending() {
	capture bootc upgrade --check || return
	case $out in
	*"Update available for"*) foresee "$ID" ;;
	*"No changes in"*) ;;
	*) fail "bootc upgrade --check gave no answer that orchd knows: $out" ;;
	esac
}

bootc_stage() { bootc upgrade; }

update_engine_keep() { :; }
update_engine_refresh() { :; }

# The engine cannot be asked to look without installing, so only an update that it has found by itself is seen.
update_engine_pending() {
	capture update_engine_client -status || return
	case $out in
	*_UPDATE_AVAILABLE* | *_DOWNLOADING* | *_VERIFYING* | *_FINALIZING*) foresee "$ID" ;;
	esac
}

# The client fails whenever the engine goes back to idle, as it does where there is no update.
update_engine_stage() {
	update_engine_client -update && return
	capture update_engine_client -status || return
	case $out in
	*_IDLE*) echo "the update engine has staged nothing; if it should have, its journal says why" ;;
	*) return 1 ;;
	esac
}
