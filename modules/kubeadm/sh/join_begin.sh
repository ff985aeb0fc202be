# Takes ORCHD_SHARED, the files that the join will copy here, one a line. They may lie outside /etc/kubernetes.
# kubeadm reset also removes what a hook has put in /etc/kubernetes.
set -e
rm -rf "$before_join.new"
mkdir -p /etc/kubernetes "$(dirname "$before_join")"
mkdir -m 700 "$before_join.new"
cp -a /etc/kubernetes "$before_join.new/"
printf '%s\n' "$ORCHD_SHARED" | while read -r file; do
	[ -z "$file" ] || [ -e "$file" ] || printf '%s\n' "$file"
done >"$before_join.new/copied"
mv "$before_join.new" "$before_join"
