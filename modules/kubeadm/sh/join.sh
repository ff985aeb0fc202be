# Follows withConfig.
echo $$ >"$joining"
trap 'rm -f "$config" "$joining"' EXIT
systemctl enable kubelet
kubeadm join --config "$config"
touch "$unsettled"
rm -rf "$before_join"
