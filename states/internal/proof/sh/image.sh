# Prints image=NAME for the runtime's sandbox image. Takes ORCHD_RUNTIME, its socket.
{
	case $ORCHD_RUNTIME in
	*containerd*) containerd config dump || cat /etc/containerd/config.toml ;;
	*crio*) crio status config || crio config ;;
	*) cat /proc/$(systemctl show -p MainPID --value cri-docker)/cmdline | tr '\0' '\n' ;;
	esac
} 2>/dev/null | sed -n -E \
	-e "s/^[[:space:]]*(sandbox_image|sandbox|pause_image) *= *[\"']([^\"']+)[\"'].*/image=\2/p" \
	-e 's/^--pod-infra-container-image=(.+)/image=\1/p'
