//go:build e2e

package host

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestRealReboot(t *testing.T) {
	m := startMachine(t)
	boot, err := BootID(t.Context(), m)
	m.must("", err)
	waitsFor := func(m machine, words string) {
		m.t.Helper()
		if err := Reboot(m.t.Context(), m, boot); !errors.Is(err, ErrBusy) || !strings.Contains(err.Error(), words) {
			m.t.Fatalf("got %v, want a wait for %q", err, words)
		}
		m.sh("touch /srv/done")
		m.inside.Await(m.t, "! systemctl is-active other")
		m.must("", CheckIdle(m.t.Context(), m))
	}
	const wait = "touch /srv/begun; until [ -e /srv/done ]; do sleep 0.1; done"
	m.with(everyManager, "transaction", func(t *testing.T, m machine) {
		command := m.manager + " install -y a"
		if m.manager == "apt" {
			command = "dpkg -i /srv/main/a-1.deb"
		}
		m.sh("SCRIPT='" + wait + "' offer main a 1; publish; systemd-run --collect -u other " + command)
		m.inside.Await(t, "test -e /srv/begun")
		waitsFor(m, map[string]string{"apt": "dpkg (PID", "dnf": "dnf (PID", "zypper": "Zypp-main (PID"}[m.manager])
	})
	m.with("apt", "inhibitor", func(t *testing.T, m machine) {
		m.sh(`systemd-run systemd-inhibit --mode=delay --what=shutdown sleep inf; systemd-run systemd-inhibit --what=sleep sleep inf
			systemd-run -u other systemd-inhibit --who=backup --why='the "night" run' sh -c '` + wait + "'")
		m.inside.Await(t, "test -e /srv/begun && test $(pgrep -cf '^sleep inf') = 2")
		waitsFor(m, `blocks a shutdown: the "night" run`)
	})

	m.sh("mkdir -p /run/nextroot; mount --bind / /run/nextroot")
	m.must("", Reboot(t.Context(), m, boot))
	m.inside.Await(t, "! grep "+boot+" "+bootIDPath+" && systemctl is-active ssh")
}

func TestRealBootObstacles(t *testing.T) {
	m := startMachine(t)
	m.sh(`unit() { printf '[Unit]\n%s\n[Service]\nExecStart=%s\n[Install]\nWantedBy=multi-user.target\n' "$2" "$3" >/etc/systemd/system/$1.service; }
		unit containerd '' 'sleep inf'; unit kubelet Wants=containerd.service 'sh -c "sleep inf; :" --config=/kubelet.yaml'
		systemctl start kubelet; touch /swap.img /kubelet.yaml`)
	for _, step := range []struct{ script, want string }{
		{"", "[{units containerd} {units kubelet}]"},
		{"systemctl enable kubelet", "[]"},
		{"systemctl disable ssh", "[{units ssh}]"},
		{"systemctl enable ssh; printf '#/swap.img none swap sw\n/swap.img none swap noauto\n/gone none swap sw\n' >/etc/fstab", "[]"},
		{"echo '/swap.img none swap sw 0 0' >/etc/fstab", "[]"}, // swap.target is masked
		{"systemctl unmask swap.target", "[{swap /swap.img}]"},
		{"echo 'failSwapOn: false' >/kubelet.yaml", "[]"},
		{": >/kubelet.yaml; echo '@reboot root swapoff -a' >/etc/crontab", "[]"},
		{"printf 'UUID=1 /a ext4 nofail\nnas:/b /b nfs defaults\n/dev/null /c ext4 defaults\nLABEL=data /d xfs defaults' >/etc/fstab", "[{fstab LABEL=data for /d}]"},
		{"rm /etc/fstab; cd /boot; for f in vmlinuz-$(uname -r) initrd.img-$(uname -r) vmlinuz-9$(uname -r); do echo >$f; done", "[{initramfs 9" + m.sh("uname -r") + "}]"},
		{"echo >/boot/initrd.img-9$(uname -r)", "[]"},
	} {
		m.sh(step.script)
		obstacles, doubts, err := BootObstacles(t.Context(), m)
		var got []struct{ check, subject string }
		for _, o := range obstacles {
			got = append(got, struct{ check, subject string }{o.Check, o.Subject})
		}
		if err != nil || len(doubts) > 0 || fmt.Sprint(got) != step.want {
			t.Errorf("after %q: got %v, %q, %v", step.script, got, doubts, err)
		}
	}

	m.sh(`rm /etc/crontab; printf '[Swap]\nWhat=/dev/zram0\n[Install]\nWantedBy=swap.target\n' >/usr/lib/systemd/system/dev-zram0.swap`)
	for i, script := range []string{"systemctl mask dev-zram0.swap", "systemctl unmask dev-zram0.swap; systemctl enable dev-zram0.swap"} {
		m.sh(script)
		if _, doubts, err := BootObstacles(t.Context(), m); err != nil || len(doubts) != i {
			t.Errorf("after %q: got %q, %v", script, doubts, err)
		}
	}
}
