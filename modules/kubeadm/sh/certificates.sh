# Prints "file=PATH" and then the certificate, for each. Some of the files hold a key too, which stays here.
pki=/etc/kubernetes/pki
served=$(grep -s -e '--tls-cert-file=/.*/apiserver\.crt$' /etc/kubernetes/manifests/kube-apiserver.yaml | tail -n 1)
served=${served#*=}
[ -z "$served" ] || pki=${served%/*} # kubeadm's certificatesDir
for file in $pki/ca.crt $pki/apiserver.crt $pki/apiserver-kubelet-client.crt $pki/apiserver-etcd-client.crt \
	$pki/front-proxy-ca.crt $pki/front-proxy-client.crt \
	$pki/etcd/ca.crt $pki/etcd/server.crt $pki/etcd/peer.crt $pki/etcd/healthcheck-client.crt \
	/var/lib/kubelet/pki/kubelet-client-current.pem /var/lib/kubelet/pki/kubelet-server-current.pem; do
	[ -s "$file" ] || continue
	echo "file=$file"
	inside=
	while read -r line || [ -n "$line" ]; do
		case $line in *"BEGIN CERTIFICATE"*) inside=yes ;; esac
		[ -z "$inside" ] || echo "$line"
		case $line in *"END CERTIFICATE"*) break ;; esac
	done <"$file"
done
for name in admin super-admin controller-manager scheduler kubelet; do
	file=/etc/kubernetes/$name.conf
	[ -s "$file" ] || continue
	echo "file=$file"
	grep client-certificate-data: "$file" | head -n 1
done
