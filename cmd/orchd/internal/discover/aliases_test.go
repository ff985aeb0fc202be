package discover

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/modules/host"
	"orchd/modules/kube"
	"orchd/states/site"
)

func TestAHostThatLeadsToAnotherIsMarked(t *testing.T) {
	seen := func(name string, octet int, node *kube.Node, boot, member string) *finding {
		f := found(name, octet, node, nil)
		if f.host.Facts = map[string]string{"boot_id": boot, site.PeerFact: member}; boot != "" {
			f.report = &host.Report{BootID: boot}
		}
		return f
	}
	findings := []*finding{
		seen("live", 1, &kube.Node{Ready: true, BootID: "a", Address: "127.0.0.1"}, "a", "peer1"),
		seen("second-name", 2, nil, "a", ""),
		seen("old-address", 1, nil, "", ""),
		seen("old-dns-name", 3, nil, "", "peer1"),
		seen("stale-node", 1, &kube.Node{BootID: "b", Address: "127.0.0.1"}, "a", ""),
		seen("misdialled-node", 1, &kube.Node{Ready: true, BootID: "c"}, "a", ""),
		seen("dead-node", 4, &kube.Node{BootID: "d", Address: "127.0.0.4"}, "", "peer4"),
		seen("just-rebooted", 5, &kube.Node{Ready: true, BootID: "e"}, "f", ""),
		seen("etcd", 6, nil, "g", "peer6"),
		seen("etcd-again", 6, nil, "g", "peer6"),
		seen("spare-behind-the-same-nat", 6, nil, "h", ""),
		seen("dark-spare", 7, nil, "", ""),
	}
	noteAliases(findings)
	got := map[string]string{}
	for _, h := range hostsOf(findings) {
		if h.SameAs != "" {
			got[h.Name] = h.SameAs
		}
	}
	if diff := cmp.Diff(map[string]string{
		"second-name": "live", "old-address": "live", "old-dns-name": "live", "stale-node": "live", "misdialled-node": "live",
		"etcd": "etcd-again", "etcd-again": "etcd",
	}, got); diff != "" {
		t.Error(diff)
	}
}
