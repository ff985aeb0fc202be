while [ -s "$joining" ] && read -r pid <"$joining" && kill -0 "$pid" 2>/dev/null; do
	sleep 0.2 || sleep 1
done
