# Follows reset.sh.
cp -a "$ORCHD_BEFORE_JOIN/kubernetes" /etc/
