//go:build e2e

// Package realhost boots Debian 13 for a test, with systemd and sshd, in a root and in PID, mount and network
// namespaces of its own. The machine has apt, dnf, zypper, needrestart, ufw, sudo, sudo-rs and uutils, no way out,
// and may be rebooted. It imports nothing of orchd, so that any package's own tests can use it.
package realhost

import (
	"bufio"
	_ "embed" // For the shell text.
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

//go:embed machine.sh
var machineScript string

// dropped are the capabilities that could harm the shared kernel.
const dropped = "-sys_time,-sys_module,-sys_rawio,-syslog,-mknod"

// patience is long because a busy machine must not fail a test.
const patience = 5 * time.Minute

// A Host is a running machine. Root and ops, who may use sudo, log in with the key in ConfigFile.
type Host struct {
	// Dir holds the private key `key`, and `known_hosts`.
	Dir string
	// ConfigFile is an SSH config in which the host is `node`.
	ConfigFile string
	// Port, on 127.0.0.1, leads to the host's port 22. The host sees the caller as 192.0.2.1.
	Port int

	// outside is a process in the network namespace at the other end of the host's cable.
	outside int
	cgroup  string
}

// Start boots a new machine, which lasts as long as the test.
func Start(t testing.TB) *Host {
	t.Helper()
	root, err := cachedRoot()
	must(t, err)
	h := &Host{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(h.Dir, "machine.sh"), []byte(machineScript), 0o600))
	console, err := os.Create(filepath.Join(h.Dir, "console"))
	must(t, err)
	defer console.Close()

	cmd := exec.Command("unshare", "--mount", "--net", "sh", "machine.sh")
	cmd.Dir, cmd.Stderr, cmd.Env = h.Dir, console, append(os.Environ(), "ROOT="+root, "DROPPED="+dropped)
	power, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = power.Close(); _ = cmd.Wait() })
	name, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the test host did not start: %s", h.console())
	}
	h.outside = cmd.Process.Pid
	h.cgroup = fmt.Sprintf("/proc/%d/cwd/cgroups/%s", h.outside, strings.TrimSpace(name))

	h.Port, h.ConfigFile = h.forward(t), filepath.Join(h.Dir, "config")
	config := fmt.Sprintf("Host node\nHostName 127.0.0.1\nPort %d\nUser root\nIdentityFile %s/key\nIdentitiesOnly yes\n"+
		"UserKnownHostsFile %[2]s/known_hosts\nConnectTimeout 120\n", h.Port, h.Dir)
	must(t, os.WriteFile(h.ConfigFile, []byte(config), 0o600))
	h.AwaitUp(t)
	return h
}

// AwaitUp waits until the machine has booted.
func (h *Host) AwaitUp(t testing.TB) {
	t.Helper()
	h.Await(t, "systemctl is-active multi-user.target && systemctl is-active ssh")
}

// Await repeats a script until it succeeds.
func (h *Host) Await(t testing.TB, script string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		out, err := h.Try(script)
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v: %s\n%s", script, err, out, h.console())
		}
	}
}

// Sh runs a script as root inside the machine, not through SSH. Its first failing command fails the test.
func (h *Host) Sh(t testing.TB, script string) string {
	t.Helper()
	out, err := h.Try("set -e\n" + script)
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return out
}

// Try is like Sh, but leaves a failure to the caller.
func (h *Host) Try(script string) (string, error) {
	// Only systemd makes this cgroup, so the machine's root is in place by then.
	lists, _ := filepath.Glob(h.cgroup + "/*/init.scope/cgroup.procs")
	for _, list := range lists {
		pids, _ := os.ReadFile(list) // An earlier boot's is empty.
		for pid := range strings.FieldsSeq(string(pids)) {
			if status, _ := os.ReadFile("/proc/" + pid + "/status"); !strings.Contains(string(status), "\t"+pid+"\t1\n") {
				continue
			}
			// timeout does the fork. nsenter would stop when a shutdown stops the script, and nothing would wake it.
			cmd := exec.Command("nsenter", "--no-fork", "--target", pid, "--mount", "--pid", "--net", "--uts", "--ipc", "--root", "--wd",
				"/usr/bin/timeout", "--verbose", "--signal=KILL", fmt.Sprint(patience.Seconds()),
				"setpriv", "--bounding-set="+dropped, "sh", "-c", script)
			cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
			cmd.WaitDelay = time.Minute // What the script left running may hold the pipe.
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
	}
	return "", fmt.Errorf("the machine is off")
}

func (h *Host) console() string {
	text, _ := os.ReadFile(filepath.Join(h.Dir, "console"))
	return string(text)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
