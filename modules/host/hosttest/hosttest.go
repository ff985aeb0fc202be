// Package hosttest runs the host scripts in a local shell, against a scratch folder and fake programs.
package hosttest

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orchd/modules/ssh"
)

// BootID is a new Host's boot ID.
const BootID = "11111111-1111-1111-1111-111111111111"

// A Host is a Debian machine in a folder. The system paths in a script's text lead into Root, and
// every program that could change this machine is a fake, which fails until Fake gives it a body.
type Host struct {
	Root string
	t    *testing.T
}

// New returns a Host that lasts as long as the test.
func New(t *testing.T) *Host {
	h := &Host{Root: t.TempDir(), t: t}
	h.Write("/etc/os-release", "ID=debian\nVERSION_ID=\"12\"\n")
	h.Write("/proc/sys/kernel/random/boot_id", BootID+"\n")
	h.Write("/calls", "")
	for _, name := range []string{"systemctl", "apt-get", "apt-cache", "apt-mark", "dpkg", "dpkg-query", "dnf", "rpm", "zypper", "kubeadm"} {
		h.Fake(name, "echo "+name+": not found >&2; exit 127")
	}
	return h
}

// Write creates a file below Root.
func (h *Host) Write(path, content string) {
	h.t.Helper()
	path = filepath.Join(h.Root, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		h.t.Fatal(err)
	}
}

// Read returns a file below Root. "/calls" has a line for each call of a fake.
func (h *Host) Read(path string) string {
	h.t.Helper()
	content, err := os.ReadFile(filepath.Join(h.Root, path))
	if err != nil {
		h.t.Fatal(err)
	}
	return string(content)
}

// Fake gives a program a body in shell, which runs in Root.
func (h *Host) Fake(name, body string) {
	h.t.Helper()
	h.Write("/bin/"+name, "#!/bin/sh\nprintf '%s\\n' \""+name+" $*\" >>calls\n"+body+"\n")
	if err := os.Chmod(filepath.Join(h.Root, "bin", name), 0o700); err != nil {
		h.t.Fatal(err)
	}
}

// Run runs the command, and ignores its receipt.
func (h *Host) Run(ctx context.Context, cmd ssh.Command) (ssh.Result, error) {
	var moves []string
	for _, dir := range []string{"/usr/etc/", "/usr/lib/", "/var/run/", "/var/lib/", "/var/cache/", "/etc/", "/run/", "/proc/", "/boot/"} {
		moves = append(moves, dir, "."+dir)
	}
	shell := exec.CommandContext(ctx, "/bin/sh", "-c", strings.NewReplacer(moves...).Replace(cmd.Script))
	shell.Dir = h.Root
	shell.Env = []string{"PATH=" + h.Root + "/bin:" + os.Getenv("PATH"), "TMPDIR=" + h.Root}
	for name, value := range cmd.Env {
		shell.Env = append(shell.Env, name+"="+value)
	}
	var stdout, stderr strings.Builder
	shell.Stdin, shell.Stdout, shell.Stderr = strings.NewReader(cmd.Stdin), &stdout, &stderr
	if err := shell.Run(); shell.ProcessState == nil {
		return ssh.Result{}, err
	}
	return ssh.Result{Status: shell.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}, nil
}
