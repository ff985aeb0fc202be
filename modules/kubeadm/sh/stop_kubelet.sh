set -e
# A dedicated etcd host may have no kubelet.
case $(systemctl show -p LoadState kubelet) in
*not-found*) ;;
*) systemctl disable --now kubelet ;;
esac
