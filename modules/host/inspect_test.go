package host

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"orchd/modules/host/hosttest"
)

const (
	debian = "ID=ubuntu\nID_LIKE=debian\n"
	rhel   = "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\n"
	suse   = "ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"\n"
)

func TestInspectReadsFacts(t *testing.T) {
	h := hosttest.New(t)
	h.Fake("uname", "echo cp1 6.1.0-18-amd64 x86_64")
	h.Fake("hostname", "echo 192.0.2.1 2001:db8::1")
	h.Write("/etc/kubernetes/manifests/etcd.yaml", "")
	got, err := Inspect(t.Context(), h, InspectOptions{})
	want := Report{
		Facts: map[string]string{
			"os": "debian", "os_family": "debian", "os_version": "12", "boot_id": hosttest.BootID,
			"hostname": "cp1", "kernel": "6.1.0-18-amd64", "arch": "x86_64",
		},
		BootID: hosttest.BootID, Addresses: []string{"192.0.2.1", "2001:db8::1"}, EtcdManifest: true,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func TestRebootSignal(t *testing.T) {
	for _, c := range []struct {
		name, release, file, program, body, command string
		needed                                      bool
		unknown                                     string
	}{
		{name: "debian", release: debian},
		{name: "debian needs it", release: debian, file: "/run/reboot-required", needed: true},
		{name: "old debian needs it", release: debian, file: "/var/run/reboot-required", needed: true},
		{name: "rhel", release: rhel, program: "dnf", body: "echo Reboot should not be necessary."},
		{name: "rhel needs it", release: rhel, program: "dnf", body: "echo Reboot is required to; exit 1", needed: true},
		{name: "rhel lacks the plugin", release: rhel, program: "dnf", body: "echo No such command; exit 1", unknown: "No such command"},
		{name: "suse", release: suse, program: "zypper", body: "exit 0"},
		{name: "suse needs it", release: suse, program: "zypper", body: "exit 102", needed: true},
		{name: "suse is locked", release: suse, program: "zypper", body: "echo locked; exit 7", unknown: "locked"},
		{name: "another system", release: "ID=alpine", unknown: "alpine"},
		{name: "command says yes", release: "ID=alpine", command: "true", needed: true},
		{name: "command replaces the signal", release: debian, file: "/run/reboot-required", command: "exit 1"},
		{name: "command is missing", release: debian, command: "no-such-probe", unknown: "status 127"},
		{name: "command is malformed", release: debian, command: "if '", unknown: "status 2"},
		{name: "command cannot forge an answer", release: debian, command: "echo; echo reboot=x; exit 3", unknown: "status 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := hosttest.New(t)
			h.Write("/etc/os-release", c.release)
			if c.file != "" {
				h.Write(c.file, "")
			}
			if c.program != "" {
				h.Fake(c.program, c.body)
			}
			got, err := Inspect(t.Context(), h, InspectOptions{RebootCommand: c.command})
			if err != nil || got.RebootNeeded != c.needed ||
				!strings.Contains(got.RebootUnknown, c.unknown) || (got.RebootUnknown == "") != (c.unknown == "") {
				t.Fatalf("got %+v, %v", got, err)
			}
		})
	}
}

func TestAKernelInstalledSinceTheBootAsksForAReboot(t *testing.T) {
	for booted, needed := range map[string]bool{"1": true, "99999999999": false} {
		h := hosttest.New(t)
		h.Fake("uname", "echo cp1 6.1.0-18-amd64 x86_64")
		h.Write("/proc/stat", "ctxt 7\nbtime "+booted+"\n")
		h.Write("/boot/vmlinuz-6.1.0-18-amd64", "")
		h.Write("/boot/vmlinuz-6.1.0-20-amd64", "")
		if got, err := Inspect(t.Context(), h, InspectOptions{}); err != nil || got.RebootNeeded != needed {
			t.Errorf("booted at %s: got %+v, %v", booted, got, err)
		}
	}
}

func TestKernelsThatTheDistributionDoesNotReport(t *testing.T) {
	const running = "6.12.25-32.101.amzn2023.x86_64"
	for _, c := range []struct{ release, image, content, want string }{
		{debian, running, "#2 SMP", "was replaced since the boot"},
		{debian, running, "Linux #1 SMP", ""},
		{"ID=amzn\nID_LIKE=fedora\n", "6.12.29-33.102.amzn2023.x86_64", "", "was installed since the boot"},
	} {
		h := hosttest.New(t)
		h.Write("/etc/os-release", c.release)
		h.Fake("uname", "case $1 in -v) echo '#1 SMP' ;; -r) echo "+running+" ;; *) echo cp1 "+running+" x86_64 ;; esac")
		h.Fake("dnf", "echo Reboot should not be necessary.")
		h.Write("/proc/stat", "btime 1\n")
		h.Write("/boot/vmlinuz-"+c.image, c.content)
		if got, err := Inspect(t.Context(), h, InspectOptions{}); err != nil || got.RebootNeeded != (c.want != "") || !strings.HasSuffix(got.RebootReason, c.want) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestFailedRefreshIsUnknown(t *testing.T) {
	for _, release := range []string{debian, rhel, suse, "ID=alpine"} {
		h := hosttest.New(t)
		h.Write("/etc/os-release", release)
		if got, err := Inspect(t.Context(), h, InspectOptions{Packages: true}); err != nil || got.PendingUnknown == "" {
			t.Errorf("%q: got %+v, %v", release, got, err)
		}
	}
}

func TestNewerKernel(t *testing.T) {
	for _, c := range []struct{ running, installed, want string }{
		{"6.1.0-9-amd64", "6.1.0-18-amd64 6.1.0-9-amd64 6.1.0-10-amd64", "6.1.0-18-amd64"},
		{"6.1.0-18-amd64", "6.1.0-18-amd64 6.1.0-9-amd64 6.1.0-20-rt-amd64", ""},
		{"6.1.0-18-amd64", "6.12.38+deb13-amd64", "6.12.38+deb13-amd64"},
		{"5.14.0-427.13.1.el9_4.x86_64", "0-rescue-9f 5.14.0-503.el9.x86_64", "5.14.0-503.el9.x86_64"},
		{"5.14.21-150500.55.7-default", "5.14.21-150500.55.19-default", "5.14.21-150500.55.19-default"},
		{"6.12.43+deb13-amd64", "6.12.43+deb13+1-amd64 6.12.41+deb13+2-amd64", "6.12.43+deb13+1-amd64"},
		{"6.12.43+deb13+1-amd64", "6.12.43+deb13-amd64", ""},
		{"5.14.0-503.el9.x86_64", "5.14.0-503.1.1.el9_5.x86_64", "5.14.0-503.1.1.el9_5.x86_64"},
		{"6.9.1-arch1-1", "linux", ""},
	} {
		if got := newerKernel(c.running, strings.Fields(c.installed)); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.running, c.installed, got, c.want)
		}
	}
}
