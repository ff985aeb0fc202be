echo "running=$(uname -r)"
for image in /boot/vmlinuz-*; do
	if [ -e "$image" ]; then
		echo "installed=${image#/boot/vmlinuz-}"
	fi
done
