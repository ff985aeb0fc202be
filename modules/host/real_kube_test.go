//go:build e2e

package host

import (
	"slices"
	"testing"
)

const kubePackagesAtHand = `
for name in kubelet kubectl; do PROGRAM=$name have $old $name 1.33.4; PROGRAM=$name offer $new $name 1.34.3; done
index $old; index $new; source_at kubernetes $old
`

func TestRealKubeRelease(t *testing.T) {
	m := startMachine(t)
	m.with(everyManager, "held", testKubeRelease)
	m.with(everyManager, "obstacles", func(t *testing.T, m machine) {
		m.sh(kubePackagesAtHand + "source_at dead nowhere")
		wantError(t, newKubelet.CheckOffered(t.Context(), m), "cannot be read")
		m.sh("NEEDS=absent offer $new kubelet 1.34.3; index $new; index main; source_at dead main")
		wantError(t, newKubelet.CheckOffered(t.Context(), m), "absent")
	})
	m.with(everyManager, "fetched", testFetch)
	m.with("dnf", "lock with a pattern", func(t *testing.T, m machine) {
		m.sh(kubePackagesAtHand + "dnf -q versionlock add --raw 'kube*-1.33.*'")
		wantError(t, newKubelet.CheckOffered(t.Context(), m), "and so not kube*-1.33.*")
	})
	m.with("dnf", "excludes, and no versionlock", func(_ *testing.T, m machine) {
		m.sh(kubePackagesAtHand + "echo 'exclude=kubelet kubectl' >>/etc/yum.repos.d/kubernetes.repo; echo plugins=0 >>/etc/dnf/dnf.conf")
		m.moveKubelet()
		m.want("installed", "kubectl=1.34.3 kubelet=1.34.3")
	})
}

func (m machine) moveKubelet() {
	m.t.Helper()
	m.must("", newKubelet.CheckOffered(m.t.Context(), m))
	m.want("grep -rl v1.34 /etc/apt /etc/yum.repos.d /etc/zypp || :; installed | grep -o 'kubelet=[^ ]*'", "kubelet=1.33.4")
	if paths, err := newKubelet.SwitchSources(m.t.Context(), m); err != nil || len(paths) != 1 {
		m.t.Fatalf("switched %v, %v", paths, err)
	}
	m.must(newKubelet.Install(m.t.Context(), m))
}

func testFetch(t *testing.T, m machine) {
	m.sh(kubePackagesAtHand + "hold kubelet")
	if offers, err := (KubeRelease{Version: "1.34.0", Names: newKubelet.Names}).Offers(t.Context(), m); err != nil || !slices.Contains(offers, "1.34.3") {
		t.Errorf("got the offers %v, %v", offers, err)
	}
	for range 2 {
		m.must("", newKubelet.Fetch(t.Context(), m))
	}
	m.want("test -x /var/cache/orchd/1.34.3/kubelet && installed; holds", "kubectl=1.33.4 kubelet=1.33.4\nkubelet")
	m.moveKubelet()
	m.sh("mkdir -p /var/cache/orchd/1.9.0 /var/cache/orchd/1.35.0")
	m.must("", newKubelet.DiscardFetched(t.Context(), m))
	m.want("ls /var/cache/orchd; installed", "1.35.0\nkubectl=1.34.3 kubelet=1.34.3")
}

func testKubeRelease(t *testing.T, m machine) {
	// The new kubelet needs a package from another source.
	m.sh(kubePackagesAtHand + `PROGRAM=kubelet NEEDS=conntrack-test offer $new kubelet 1.34.3; index $new
		offer main conntrack-test 1; have main kubelet-extras 1; publish; hold kubelet kubelet-extras`)
	err := KubeRelease{Version: "1.34.9", Names: newKubelet.Names}.CheckOffered(t.Context(), m)
	wantError(t, err, "do not offer kubelet, kubectl 1.34.9; they have 1.34.3-1")
	m.moveKubelet()
	m.want("installed; holds", "conntrack-test=1 kubectl=1.34.3 kubelet-extras=1 kubelet=1.34.3\nkubelet kubelet-extras")
}
