# save PATH prints "MODE PATH :CONTENT" for a file, or for each in a folder; both in base64. A large file has "large" for its content.
save() (
	case $1 in /etc/kubernetes/tmp | /*/*/*/*/*/*/*/*/*) exit 0 ;; esac # kubeadm's copies of etcd's data; a loop of links
	if [ -d "$1" ]; then
		for entry in "$1"/*; do save "$entry" || exit; done
	elif [ -f "$1" ]; then
		stat=$(stat -L -c '%a %s' "$1") || exit
		content=large
		if [ "${stat#* }" -le 1048576 ]; then content=:$(base64 -w 0 <"$1") || exit; fi
		echo "${stat% *} $(printf %s "$1" | base64 -w 0) $content"
	fi
)
