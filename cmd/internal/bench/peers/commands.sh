# usage: commands.sh floor|apart|multiplexed COUNT COMMAND HOST...
how=$1 count=$2 command=$3
shift 3

floor() {
	script=
	for _ in $(seq "$count"); do script="$script$command; "; done
	ssh -n -F ssh_config "$1" "$script"
}

# The least that a command costs which has a shell of its own and can be killed with its children.
apart() { command="setsid sh -c '$command'" floor "$1"; }

# A session finds its master without a config, which saves reading one each time.
multiplexed() {
	ssh -F ssh_config -fNM -S "master-$1" "$1"
	for _ in $(seq "$count"); do ssh -n -F none -S "master-$1" -o ProxyCommand=false "$1" "$command"; done
}

for host in "$@"; do "$how" "$host" & done
wait
