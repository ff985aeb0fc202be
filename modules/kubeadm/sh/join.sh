# Takes ORCHD_SOCKET, which may be empty, and follows withConfig.
echo $$ >"$joining"
trap 'rm -f "$config" "$joining"' EXIT
keep_socket "$ORCHD_SOCKET"
systemctl enable kubelet
kubeadm join --config "$config"
touch "$unsettled"
rm -rf "$before_join"
