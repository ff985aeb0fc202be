# kubeadm reset also removes what a hook has put in /etc/kubernetes.
set -e
rm -rf "$before_join.new"
mkdir -p /etc/kubernetes "$(dirname "$before_join")"
mkdir -m 700 "$before_join.new"
cp -a /etc/kubernetes "$before_join.new/"
mv "$before_join.new" "$before_join"
