# usage: commands.sh floor|multiplexed COUNT COMMAND HOST...
how=$1 count=$2 command=$3
shift 3

floor() {
	script=
	for _ in $(seq "$count"); do script="$script$command; "; done
	ssh -n -F ssh_config "$1" "$script"
}

# A session finds its master without a config, which saves reading one each time.
multiplexed() {
	ssh -F ssh_config -fNM -S "master-$1" "$1"
	for _ in $(seq "$count"); do ssh -n -F none -S "master-$1" -o ProxyCommand=false "$1" "$command"; done
}

for host in "$@"; do "$how" "$host" & done
wait
