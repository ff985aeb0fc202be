# Takes ORCHD_BEFORE_JOIN. kubeadm reset also removes what a hook has put in /etc/kubernetes.
set -e
rm -rf "$ORCHD_BEFORE_JOIN.new"
mkdir -p /etc/kubernetes "$(dirname "$ORCHD_BEFORE_JOIN")"
mkdir -m 700 "$ORCHD_BEFORE_JOIN.new"
cp -a /etc/kubernetes "$ORCHD_BEFORE_JOIN.new/"
mv "$ORCHD_BEFORE_JOIN.new" "$ORCHD_BEFORE_JOIN"
