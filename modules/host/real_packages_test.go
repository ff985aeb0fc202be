//go:build e2e

package host

import (
	"strings"
	"testing"
)

func TestRealPackages(t *testing.T) {
	m := startMachine(t)
	m.with(everyManager, "kept", testUpgradeLeavesWhatIsKept)
	m.with(everyManager, "install", testInstall)
	m.with(everyManager, "dead source", func(t *testing.T, m machine) {
		m.sh("publish; source_at dead nowhere")
		wantError(t, m.resolve(), "")
	})
	m.with("dnf", "obsoleted", func(t *testing.T, m machine) {
		m.sh("PROGRAM=kubelet have main kubernetes1.33 1; OBSOLETES=kubernetes1.33 offer main kubernetes1.34 1; publish")
		m.wantPending(nil, "", "")
		m.must(Upgrade(t.Context(), m, nil, false))
		m.want("installed", "kubernetes1.33=1")
	})
	m.with("apt", "interrupted", testInterruptedDpkg)
	m.with("apt", "needrestart", func(t *testing.T, m machine) {
		m.sh(`offer main a 1; offer main b 1; publish; apt-get -qq update
			mv /usr/sbin/needrestart /root; printf '#!/bin/sh\necho ran >>/srv/needrestart\n' | install /dev/stdin /usr/sbin/needrestart
			apt-get -qq install a`)
		m.must(Install(t.Context(), m, []Package{{Name: "b"}}))
		m.want("mv /root/needrestart /usr/sbin; cat /srv/needrestart", "ran")
	})
	m.with("apt", "full boot", func(t *testing.T, m machine) {
		m.sh(`have main linux-image-amd64 1; NEEDS=linux-image-6.99 offer main linux-image-amd64 2; offer main linux-image-6.99 1; publish
			mount -t tmpfs -o size=1m tmpfs /boot; head -c 600K /dev/zero >/boot/initrd.img-$(uname -r)`)
		wantError(t, m.resolve(), "/boot has 424 KiB free, too little for another kernel")
		m.sh("mount -o remount,size=2m /boot")
		m.must("", m.resolve())
		m.sh("umount /boot; mount --bind -o ro /usr /usr")
		wantError(t, m.resolve(), "/usr is read-only")
		m.sh("umount -l /usr")
	})
	m.with("zypper", "failed script", func(t *testing.T, m machine) {
		m.sh(`have main a 1; SCRIPT='exit 1' offer main a 2; publish`)
		if output := m.must(Upgrade(t.Context(), m, nil, true)); len(Warnings(output)) != 1 {
			t.Errorf("no warning in\n%s", output)
		}
		m.want("installed", "a=2")
	})
	m.with("zypper", "licence", testLicence)
	m.with("zypper", "settings", func(_ *testing.T, m machine) {
		m.sh(`have main a 1; offer main a 2; publish; hold a; mv /etc/zypp/locks /srv/locks; mkdir /etc/zypp/zypp.conf.d
			printf '[main]\nlocksfile.path = /nowhere' >/etc/zypp/zypp.conf
			printf '[main]\nlocksfile.path = /srv/locks\nrepo.refresh.delay = 1\nhistory.logfile = /srv/history' >/etc/zypp/zypp.conf.d/9.conf
			have main b 1; offer main b 2; publish`)
		m.must(Upgrade(m.t.Context(), m, nil, true))
		m.want("installed; grep -c '|install|b|' /srv/history", "a=1 b=2\n1")
	})
}

func testUpgradeLeavesWhatIsKept(t *testing.T, m machine) {
	const long = "libstdc++6.1-with-a-name-so-long-that-a-table-must-wrap-after-it"
	m.sh(`for name in kubeadm excepted held ` + long + `; do have main $name 1; offer main $name 2; done
		PROGRAM=kubelet have main kubernetes1.33-kubelet 1; PROGRAM=kubelet offer main kubernetes1.33-kubelet 2
		have main stuck 1; NEEDS=absent offer main stuck 2
		hold held; publish`)
	except, heldBack := []string{"excepted"}, "stuck"
	switch m.manager {
	case "zypper":
		heldBack = "" // it lists only what it can install
	case "apt":
		m.sh(`have main pinned 1; offer main pinned 2; publish; printf 'Package: pinned\nPin: version 1-1\nPin-Priority: 999\n' >/etc/apt/preferences`)
	}
	m.wantPending(except, long, heldBack)
	m.must(Upgrade(t.Context(), m, except, false))
	m.want("installed | sed 's/ pinned=1//'; holds", "excepted=1 held=1 kubeadm=1 kubernetes1.33-kubelet=1 "+long+"=2 stuck=1\nheld")
	m.wantPending(except, "", heldBack)
}

func testInstall(t *testing.T, m machine) {
	m.sh(`PROGRAM=kubelet have main kubernetes1.33-kubelet 1; PROGRAM=kubelet offer main kubernetes1.33-kubelet 2
		have main a 2; offer main a 1; offer main b 1; NEEDS=absent offer main stuck 1
		CONFLICTS=kubernetes1.33-kubelet offer main rival 1; publish`)
	for _, c := range []struct {
		Package
		why string
	}{
		{Package{"b", "7-1"}, "7-1"}, {Package{Name: "stuck"}, "absent"},
		{Package{Name: "rival"}, "kubernetes1.33-kubelet"}, {Package{"kubernetes1.33-kubelet", "2-1"}, "only in an upgrade"},
	} {
		wantError(t, m.resolve(c.Package), c.why)
	}
	_, err := Install(t.Context(), m, []Package{{Name: "rival"}})
	wantError(t, err, "")
	wanted := []Package{{"a", "1-1"}, {Name: "b"}}
	m.must("", m.resolve(wanted...))
	m.want("installed", "a=2 kubernetes1.33-kubelet=1")
	m.must(Install(t.Context(), m, wanted))
	if missing, err := Missing(t.Context(), m, append(wanted, Package{"a", "2"})); err != nil || len(missing) != 1 || missing[0].Version != "2" {
		t.Errorf("got %v, %v", missing, err)
	}
}

func testInterruptedDpkg(t *testing.T, m machine) {
	m.sh(`SCRIPT='[ -e /srv/once ] || { touch /srv/once; kill -KILL $PPID; }' offer main a 1; publish; ! dpkg -i /srv/main/a-1.deb`)
	const words = "dpkg was interrupted, and has not finished with a "
	wantError(t, m.resolve(), words)
	if got, err := Inspect(t.Context(), m, InspectOptions{Packages: true}); err != nil || !strings.Contains(got.PendingUnknown, words) {
		t.Errorf("got %+v, %v", got, err)
	}
	m.must(Upgrade(t.Context(), m, nil, true)) // as a step does that was itself cut short
	m.want("installed", "a=1")
	m.wantPending(nil, "", "")
}

func testLicence(t *testing.T, m machine) {
	m.sh(`for name in free asks; do have main $name 1; offer main $name 2; done; publish
		echo "<susedata xmlns='http://linux.duke.edu/metadata/susedata' packages='1'>
			<package pkgid='$(sha256sum </srv/main/asks-2.rpm | cut -c -64)' name='asks' arch='noarch'>
			<version epoch='0' ver='2' rel='1'/><eula>Terms.</eula></package></susedata>" >/srv/susedata.xml
		modifyrepo_c /srv/susedata.xml /srv/main/repodata`)
	m.wantPending(nil, "free", "asks")
	m.must(Upgrade(t.Context(), m, nil, false))
	m.want("installed", "asks=1 free=2")
	m.wantPending(nil, "", "asks")
}
