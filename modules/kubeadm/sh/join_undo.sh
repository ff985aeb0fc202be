# Follows reset.sh.
cp -a "$before_join/kubernetes" /etc/
