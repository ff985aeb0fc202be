package sandbox

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"orchd/cmd/internal/sandbox/debian"
)

const pki = "/etc/kubernetes/pki/"

// provision leaves on the hosts the certificates and manifests that kubeadm would.
func (s *Sandbox) provision() (err error) {
	for _, h := range s.hosts {
		err = errors.Join(err, h.provision())
	}
	return err
}

func (h *host) provision() (err error) {
	if h.isNode() {
		h.machine.Put(debian.KubeletConfig, "kind: Config\n", 0o600)
	}
	if h.offers(etcdPeerPort) {
		err = h.provisionEtcd()
	}
	if h.offers(apiPort) {
		err = errors.Join(err, h.provisionAPIServer())
	}
	return err
}

func (h *host) provisionEtcd() error {
	ca, m := h.sandbox.keys.etcd, h.member
	server, serverErr := h.issue(ca, "etcd/server", h.name, h.address, loopback)
	_, clientErr := h.issue(ca, "etcd/healthcheck-client")
	if err := errors.Join(serverErr, clientErr, os.MkdirAll(m.path(""), 0o700)); err != nil {
		return err
	}
	h.machine.Put(pki+"etcd/ca.crt", string(ca.certPEM), 0o644)
	h.putManifest("etcd",
		"name="+h.name,
		"advertise-client-urls=https://"+h.endpoint(etcdClientPort),
		"listen-client-urls=https://"+h.endpoint(etcdClientPort),
		"initial-advertise-peer-urls=https://"+h.endpoint(etcdPeerPort),
		"data-dir=/var/lib/etcd", "client-cert-auth=true",
		"cert-file="+pki+"etcd/server.crt", "key-file="+pki+"etcd/server.key", "trusted-ca-file="+pki+"etcd/ca.crt")
	return errors.Join(
		os.WriteFile(m.path("ca.crt"), ca.certPEM, 0o600),
		os.WriteFile(m.path("server.crt"), server.certPEM, 0o600),
		os.WriteFile(m.path("server.key"), server.keyPEM, 0o600))
}

func (h *host) provisionAPIServer() error {
	s := h.sandbox
	server, serverErr := h.issue(s.keys.cluster, "apiserver", h.name, h.address, loopback, "kubernetes", "kubernetes.default", "kubernetes.default.svc")
	_, clientErr := h.issue(s.keys.etcd, "apiserver-etcd-client")
	err := errors.Join(serverErr, clientErr)
	if err != nil {
		return err
	}
	var etcdServers []string
	for _, m := range s.members {
		if h.member == nil || h.member == m {
			etcdServers = append(etcdServers, "https://"+m.host.endpoint(etcdClientPort))
		}
	}
	h.machine.Put(pki+"ca.key", string(s.keys.cluster.keyPEM), 0o600)
	h.machine.Put(pki+"ca.crt", string(s.keys.cluster.certPEM), 0o644)
	h.machine.Put(pki+"sa.key", string(s.keys.cluster.keyPEM), 0o600) // nothing signs with it
	h.machine.Put(pki+"etcd/ca.crt", string(s.keys.etcd.certPEM), 0o644)
	h.putManifest("kube-apiserver",
		"advertise-address="+h.address, fmt.Sprint("secure-port=", s.ports.of(apiPort)),
		"service-account-signing-key-file="+pki+"sa.key", "etcd-servers="+strings.Join(etcdServers, ","), "etcd-cafile="+pki+"etcd/ca.crt",
		"etcd-certfile="+pki+"apiserver-etcd-client.crt", "etcd-keyfile="+pki+"apiserver-etcd-client.key")
	h.apiCertificate, err = tls.X509KeyPair(server.certPEM, server.keyPEM)
	return err
}

// issue makes a certificate, and leaves it and its key on the host.
func (h *host) issue(ca *certificate, name string, hosts ...string) (*certificate, error) {
	issued, err := ca.issue(name, hosts...)
	if err == nil {
		h.machine.Put(pki+name+".crt", string(issued.certPEM), 0o644)
		h.machine.Put(pki+name+".key", string(issued.keyPEM), 0o600)
	}
	return issued, err
}

func (h *host) putManifest(name string, flags ...string) {
	const manifest = `apiVersion: v1
kind: Pod
metadata:
  name: %[1]s
  namespace: kube-system
  annotations: {kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint: "%[3]s"}
spec:
  hostNetwork: true
  containers:
  - name: %[1]s
    command:
    - %[1]s
    - --%[2]s
`
	h.machine.PutManifest(name+".yaml", fmt.Sprintf(manifest, name, strings.Join(flags, "\n    - --"), h.endpoint(apiPort)))
}
