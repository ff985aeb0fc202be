// Package debian simulates a Debian 12 host: its files, users, systemd units, packages and kernels.
package debian

import (
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"orchd/cmd/internal/sandbox/coreutils"
	"orchd/cmd/internal/sandbox/memfs"
	"orchd/cmd/internal/sandbox/shell"
)

// User is the account that may log in besides root. It may use sudo.
const User = "ops"

const (
	userID         = 1000
	rebootRequired = "/run/reboot-required"
)

// Surroundings learn what a host is told to do. No call may wait for the host's processes.
type Surroundings interface {
	// Shutdown is an order to reboot or to power off. It comes at most once a boot.
	Shutdown(reboot bool)
	// Kubelet says that the kubelet was started or stopped by hand.
	Kubelet(running bool)
	// Reset says that `kubeadm reset` took the static pods away.
	Reset()
	// Log passes on a line given to logger.
	Log(line string)
	Membership
}

// A Host is a simulated machine. It is off until Boot, and safe for concurrent use.
type Host struct {
	name, address string
	files         memfs.FS
	surroundings  Surroundings

	mu           sync.Mutex
	system       *shell.System
	stopping     bool
	kernel       string
	kernelPinned bool
	sudoRefused  bool
	units        map[string]unit
	packages     map[string]debPackage
	manifests    map[string]string // as kubeadm wrote them
	aptLockedFor int               // calls
}

// New returns a host that is up to date.
func New(name, address string, surroundings Surroundings) *Host {
	h := &Host{
		name: name, address: address, surroundings: surroundings, files: memfs.New(),
		kernel: firstKernel, units: baseUnits(), packages: basePackages(), manifests: map[string]string{},
	}
	for _, dir := range strings.Fields("/dev /root /opt /srv /var/log /var/lib /var/tmp /usr/local/bin /home/" + User) {
		_ = h.files.MkdirAll(dir, 0o755) // Nothing is in the way yet, here or below.
	}
	_ = h.files.Chown("/home/"+User, userID, userID)
	_ = h.files.Mknod("/dev/null", fs.ModeDevice|0o666)
	_ = h.files.Symlink("/run", "/var/run")
	h.Put("/etc/hostname", name+"\n", 0o644)
	h.Put("/etc/os-release", "PRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\nID=debian\nVERSION_ID=\"12\"\n", 0o644)
	h.Put("/etc/passwd", "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\nops:x:1000:1000::/home/ops:/bin/sh\n", 0o644)
	h.Put("/etc/group", "root:x:0:\nadm:x:4:\nnogroup:x:65534:\nops:x:1000:\n", 0o644)
	h.Put(kernelPrefix+firstKernel, "", 0o644)
	return h
}

// Put writes a file as root, and its folders. If a script has put something in the way, that stays.
func (h *Host) Put(name, content string, perm fs.FileMode) {
	_ = h.files.MkdirAll(path.Dir(name), 0o755)
	_ = h.files.WriteFile(name, content, perm)
}

// Boot starts the host with an empty /run and /tmp, its newest kernel and its enabled units.
func (h *Host) Boot(bootID string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for dir, perm := range map[string]fs.FileMode{"/run": 0o755, "/tmp": 0o777} {
		_ = h.files.Remove(dir, true) // It may be missing.
		_ = h.files.MkdirAll(dir, perm)
	}
	h.Put("/proc/sys/kernel/random/boot_id", bootID+"\n", 0o444)
	if _, err := h.files.Stat(kernelPrefix + nextKernel); err == nil && !h.kernelPinned {
		h.kernel = nextKernel
	}
	for name, u := range h.units {
		h.units[name] = unit{enabled: u.enabled, active: u.enabled}
	}
	h.system, h.stopping = shell.NewSystem(h.files, h.lookup), false
}

// Halt kills every process.
func (h *Host) Halt() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.system != nil {
		h.system.Halt()
	}
}

// Run runs a command line as root or as User, on a host that was booted, and returns its status.
func (h *Host) Run(user, command string, stdin io.Reader, stdout, stderr io.Writer) int {
	h.mu.Lock()
	system := h.system
	h.mu.Unlock()
	session := shell.Session{Env: loginEnv(user), Command: command, Stdin: stdin, Stdout: stdout, Stderr: stderr}
	if user != "root" {
		session.UID = userID
	}
	return system.Run(session)
}

func loginEnv(user string) map[string]string {
	home := "/home/" + user
	if user == "root" {
		home = "/root"
	}
	return map[string]string{"PATH": shell.DefaultPath, "HOME": home, "USER": user, "LOGNAME": user, "SHELL": "/bin/sh"}
}

var commands = map[string]func(*Host, *shell.Process, []string) error{
	"apt":        (*Host).aptGet,
	"apt-cache":  (*Host).aptCache,
	"apt-get":    (*Host).aptGet,
	"apt-mark":   (*Host).aptMark,
	"dpkg-query": (*Host).dpkgQuery,
	"hostname":   (*Host).hostname,
	"kubeadm":    (*Host).kubeadm,
	"kubelet":    (*Host).kubelet,
	"logger":     (*Host).logger,
	"poweroff":   func(h *Host, p *shell.Process, _ []string) error { return h.shutdown(p, false) },
	"reboot":     func(h *Host, p *shell.Process, _ []string) error { return h.shutdown(p, true) },
	"sudo":       (*Host).sudo,
	"systemctl":  (*Host).systemctl,
	"uname":      (*Host).uname,
}

func (h *Host) lookup(name string) shell.Command {
	if command := commands[name]; command != nil {
		return func(p *shell.Process, args []string) error { return command(h, p, args) }
	}
	return coreutils.Lookup(name)
}

// locked runs a command's work under the host's lock, and prints after it: a full pipe must not hold the host up.
func (h *Host) locked(p *shell.Process, work func(out *strings.Builder) error) error {
	var out strings.Builder
	h.mu.Lock()
	err := work(&out)
	h.mu.Unlock()
	p.Printf("%s", out.String())
	return err
}
