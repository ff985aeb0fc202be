package site

import (
	"reflect"
	"strings"
	"testing"

	"orchd/modules/kubeadm/layout"
)

func TestAccessComesFromTheManifests(t *testing.T) {
	const apiServer = `spec: {containers: [{command: [kube-apiserver], args: [--etcd-servers, "https://a:1,https://b:1", --etcd-cafile=/ca, --etcd-certfile=/crt, --etcd-keyfile=/key]}]}`
	for etcdPod, want := range map[string]access{
		"": {[]string{"https://a:1", "https://b:1"}, [3]string{"/ca", "/crt", "/key"}},
		`spec: {containers: [{command: [etcd, "--advertise-client-urls=https://c:1", --trusted-ca-file=/pki/ca.crt]}]}`: {
			[]string{"https://c:1"}, [3]string{"/pki/ca.crt", "/pki/healthcheck-client.crt", "/pki/healthcheck-client.key"},
		},
	} {
		if got, err := parseAccess([]byte(etcdPod), []byte(apiServer)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	for etcdPod, want := range map[string]string{"": "etcd.endpoints", "spec: [": layout.EtcdManifest} {
		if _, err := parseAccess([]byte(etcdPod), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
