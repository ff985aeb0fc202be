# Takes ORCHD_BEFORE_JOIN, and follows withConfig.
systemctl enable kubelet
kubeadm join --config "$config"
rm -rf "$ORCHD_BEFORE_JOIN"
