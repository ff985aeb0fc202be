# Shared by the scripts that use the network. Only bash can do so without a further program.
# With $enter set, they do it from inside a pod's network.
export LC_ALL=C
enter=

can_dial() { command -v bash >/dev/null && command -v timeout >/dev/null; }

# resolves SERVER NAME succeeds if the server has an address for the name; answers SERVER, if it replies at all.
resolves() {
	set -- $(ask_dns "$1" "$2")
	[ $# -ge 8 ] && [ $(($4 % 16)) = 0 ] && [ "$8" -gt 0 ]
}
answers() { [ -n "$(ask_dns "$1" "")" ]; }

# ask_dns prints the reply's header, as numbers.
ask_dns() {
	for attempt in 1 2; do
		reply=$($enter timeout 1 bash -c '
			query="\\x6f\\x72\\x01\\x00\\x00\\x01\\x00\\x00\\x00\\x00\\x00\\x00"
			for label in ${2//./ }; do query+=$(printf "\\\\x%02x%s" ${#label} "$label"); done
			exec 3<>"/dev/udp/$1/53" || exit
			printf %b "$query\\x00\\x00\\x01\\x00\\x01" | dd bs=512 iflag=fullblock >&3
			dd bs=512 count=1 <&3 | od -An -N12 -tu1' ask "$1" "$2" 2>/dev/null)
		[ -z "$reply" ] || break
	done
	echo "$reply"
}

connects() { $enter timeout 2 bash -c 'exec 3<>"/dev/tcp/$1/$2"' connect "$1" "$2" 2>/dev/null; }

name_servers() { sed -n 's/^[[:space:]]*nameserver[[:space:]][[:space:]]*\([^[:space:]#;]*\).*/\1/p' "$1" 2>/dev/null; }
