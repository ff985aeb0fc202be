//go:build e2e

package host

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestRealTransactions(t *testing.T) {
	m := startMachine(t)
	m.with(everyManager, "barred", testBarredVersions)
	m.with(everyManager, "download", testDownload)
	m.with("apt", "room", func(t *testing.T, m machine) {
		m.sh(`have main a 1; offer main a 2; publish; apt-get -qq update
			mount -t tmpfs -o size=100m tmpfs /var/cache; mkdir -p /var/cache/kubelet /var/lib/kubelet /var/cache/apt/archives/partial
			mount --bind /var/cache/kubelet /var/lib/kubelet`)
		defer m.sh("umount /var/lib/kubelet /var/cache")
		m.must("", Transaction{}.Download(t.Context(), m, 80<<20))
		wantError(t, Transaction{}.Download(t.Context(), m, 86<<20), "would leave under 15% of the kubelet's disk free")
		wantError(t, Transaction{}.Download(t.Context(), m, 1<<50), "too little for a download")
	})
}

func (m machine) wantResolved(t Transaction, want string) Resolution {
	m.t.Helper()
	got, err := t.Resolve(m.t.Context(), m, true)
	slices.SortFunc(got.Packages, func(a, b Package) int { return strings.Compare(a.Name, b.Name) })
	if err != nil || fmt.Sprint(got.Packages) != want {
		m.t.Fatalf("got %v, %v; want %s", got.Packages, err, want)
	}
	return got
}

func testBarredVersions(t *testing.T, m machine) {
	const long = "b-with-a-name-so-long-that-a-table-must-wrap-after-it-or-be-very-wide"
	m.sh(`have main a 1; offer main a 2; NEEDS=library offer main a 3; offer main library 1
		have main ` + long + ` 1; offer main ` + long + ` 2; offer main c 1; offer main c 2; publish`)
	before := m.wantResolved(Transaction{}, "[a=3-1 "+long+"=2-1 library=1-1]")
	upgrade := Transaction{Staged: true, Barred: []Package{{"a", "3-1"}, {long, "2-1"}}}
	m.wantResolved(upgrade, "[a=2-1]")
	m.must(upgrade.Run(t.Context(), m, false))
	m.wantResolved(upgrade, "[]")
	install := Transaction{Staged: true, Install: []Package{{Name: "c"}}, Barred: []Package{{"c", "2-1"}}}
	m.wantResolved(install, "[c=1-1]")
	m.must(install.Run(t.Context(), m, false))
	m.want("installed", "a=2 "+long+"=1 c=1")

	same := m.must(Sources(t.Context(), m))
	m.sh("source_at more main")
	if other := m.must(Sources(t.Context(), m)); same != before.Sources || other == same {
		t.Errorf("the sources were %s, then %s, and with one more %s", before.Sources, same, other)
	}
}

func testDownload(t *testing.T, m machine) {
	m.sh(`have main a 1; offer main a 2; offer main b 1; publish
		sed -i -E 's,(file|dir):/+srv,http://127.0.0.1:8000,' /etc/apt/sources.list.d/* /etc/yum.repos.d/* /etc/zypp/repos.d/* 2>/dev/null || true
		systemd-run -q --unit mirror --collect python3 -m http.server --bind 127.0.0.1 --directory /srv 8000
		until ss -ltn | grep -q :8000; do sleep 0.1; done`)
	defer m.sh("systemctl stop mirror 2>/dev/null || true")
	upgrade, install := Transaction{Staged: true}, Transaction{Staged: true, Install: []Package{{Name: "b"}}}
	resolved := m.wantResolved(upgrade, "[a=2-1]")
	if resolved.Bytes < 1<<10 || resolved.Bytes > 1<<15 {
		t.Errorf("the download has %d bytes", resolved.Bytes)
	}
	m.must("", upgrade.Download(t.Context(), m, resolved.Bytes))
	m.must("", install.Download(t.Context(), m, 0))
	keeper := Keeper{Run: "20260101-000000-aaaa", Warn: func(text string) { t.Error(text) }}
	m.must("", keeper.FetchOld(t.Context(), m, resolved.Packages))
	m.want("installed; systemctl stop mirror", "a=1")

	m.must(upgrade.Run(t.Context(), keeper.Packages(m, "one", "upgrade"), false))
	m.must(install.Run(t.Context(), keeper.Packages(m, "two", "install", "b"), false))
	m.want("installed; find /var/lib/orchd/undo -name 'a[-_]1*.???' -type f | wc -l", "a=2 b=1\n1")
}
