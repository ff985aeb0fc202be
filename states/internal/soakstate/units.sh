# Prints the boot ID, and then a paragraph for each service.
echo "Boot=$(cat /proc/sys/kernel/random/boot_id)"
echo
systemctl show --no-pager -p Id -p ActiveState -p SubState -p UnitFileState -p NRestarts -p InvocationID '*.service'
