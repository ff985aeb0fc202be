# Prints the files of package sources that may name a repository of one Kubernetes minor version.
case $manager in
apt) set -- /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources ;;
dnf) set -- /etc/yum.repos.d/*.repo ;;
zypper) set -- /etc/zypp/repos.d/*.repo ;;
esac
for file; do
	if [ -f "$file" ] && grep -q 'core.*/stable.*/v1' "$file"; then
		echo "source=$(base64 <"$file" | tr -d '\n') $file"
	fi
done
