//go:build e2e

package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"orchd/modules/internal/realhost"
	"orchd/modules/ssh"
)

// A machine is a real host, which orchd's code reaches as a user with sudo.
type machine struct {
	*ssh.Host
	inside  *realhost.Host
	manager string
	t       *testing.T
}

func startMachine(t *testing.T) machine {
	inside := realhost.Start(t)
	pool := ssh.NewPool(ssh.Options{Login: ssh.Login{ConfigFile: inside.ConfigFile, User: "ops"}})
	t.Cleanup(func() { pool.Close() })
	return machine{Host: pool.Host(ssh.Target{Name: "node"}), inside: inside, manager: "apt", t: t}
}

// with runs a test once for each of the managers, on a host that has none of the tests' packages.
func (m machine) with(managers, name string, test func(*testing.T, machine)) {
	for manager := range strings.FieldsSeq(managers) {
		m.t.Run(name+"/"+manager, func(t *testing.T) {
			m := machine{m.Host, m.inside, manager, t}
			m.sh("reset")
			test(t, m)
		})
	}
}

const everyManager = "apt dnf zypper"

func (m machine) sh(script string) string {
	m.t.Helper()
	library, err := os.ReadFile("testdata/repository.sh")
	m.must("", err)
	out, err := m.inside.Try("set -e\nMANAGER=" + m.manager + "\n" + string(library) + script)
	if err != nil {
		m.t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(out)
}

func (m machine) want(script, want string) {
	m.t.Helper()
	if got := m.sh(script); got != want {
		m.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

// must takes the results of a change.
func (m machine) must(output string, err error) string {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%v\n%s", err, output)
	}
	return output
}

// resolve tries an install, or without packages an upgrade.
func (m machine) resolve(install ...Package) error {
	_, err := Transaction{Install: install}.Resolve(m.t.Context(), m, true)
	return err
}

func (m machine) wantPending(except []string, pending, heldBack string) {
	m.t.Helper()
	got, err := Inspect(m.t.Context(), m, InspectOptions{Packages: true, Except: except, RebootCommand: "false"})
	_, held, _ := strings.Cut(strings.Join(got.Warnings, "\n"), ": ")
	if err != nil || got.PendingUnknown != "" || !slices.Equal(got.Pending, strings.Fields(pending)) || held != heldBack {
		m.t.Errorf("got %q, %q, %q, %v; want %q, and %q held back", got.Pending, got.PendingUnknown, got.Warnings, err, pending, heldBack)
	}
}

func TestRealFilesWithSudoRsAndUutils(t *testing.T) {
	m := startMachine(t)
	m.sh(`ln -s /usr/lib/cargo/bin/coreutils/* /usr/lib/cargo/bin/sudo /usr/local/bin
		printf '%s\n' 'Defaults secure_path="/usr/local/bin:/usr/sbin:/usr/bin"' 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
		mv /usr/bin/sudo /usr/bin/old-sudo`)
	who := ssh.Command{Script: "id -u; command -v stat; sudo --version", Receipt: "who"}
	if got := m.must(Execute(t.Context(), m, who)); !strings.HasPrefix(got, "0\n/usr/local/bin/stat\nsudo-rs") {
		t.Fatalf("got %q", got)
	}
	file := File{Path: "/etc/new folder/a", Content: "é\x00\n", Mode: "640", Owner: "ops:users"}
	for _, want := range []string{"missing", ""} {
		if got, err := file.Differences(t.Context(), m); err != nil || strings.Join(got, " ") != want {
			t.Fatalf("got %q, %v", got, err)
		}
		m.must("", file.Write(t.Context(), m))
	}
	m.want("stat -c '%a %U' '/etc/new folder/a'", "640 ops")
	m.with("apt", "packages", testUpgradeLeavesWhatIsKept)
	m.with("apt", "kubernetes", testKubeRelease)
}
