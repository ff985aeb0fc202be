//go:build e2e

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const rebootSignal = "/run/reboot-required"

// On runs a command as root on a host, without SSH, and returns its output.
func (l *Lab) On(host string, command ...string) string {
	l.t.Helper()
	return l.Kubelab(append([]string{"on", host}, command...)...)
}

// CopyTo puts a program of this machine's in the place of one on a host.
func (l *Lab) CopyTo(host, from, to string) {
	l.t.Helper()
	file, err := os.Open(from)
	l.must(err)
	defer file.Close()
	cmd := l.command("on", host, "sh", "-ec", `cat >"$0.new"; chmod 755 "$0.new"; mv "$0.new" "$0"`, to)
	cmd.Stdin = file
	_, err = output(cmd)
	l.must(err)
}

// RequireReboot gives hosts Debian's reboot-needed signal.
func (l *Lab) RequireReboot(hosts ...string) {
	l.t.Helper()
	for _, host := range hosts {
		l.On(host, "touch", rebootSignal)
	}
}

// Crash pulls a host's plug, until Boot or the end of the test.
func (l *Lab) Crash(host string) {
	l.t.Helper()
	l.ExpectLostCalls()
	l.Kubelab("crash", host)
	l.Undo(func() { l.Boot(host) })
}

// Boot powers a host on, unless it is on.
func (l *Lab) Boot(host string) {
	l.t.Helper()
	l.Kubelab("boot", host)
}

// Cut unplugs a host's network cable, until Heal or the end of the test.
func (l *Lab) Cut(host string) {
	l.t.Helper()
	l.ExpectLostCalls()
	l.Kubelab("cut", host)
	l.Undo(func() { l.Heal(host) })
}

// Heal plugs a host's network cable in.
func (l *Lab) Heal(host string) {
	l.t.Helper()
	l.Kubelab("heal", host)
}

// Undo runs mend at the end of the test, unless the lab is due for a reset anyway.
func (l *Lab) Undo(mend func()) {
	l.t.Cleanup(func() {
		if !l.spoiled && !l.t.Failed() {
			mend()
		}
	})
}

// The exit statuses of a host's init. Any other is a power-off.
const (
	statusReboot = 129
	statusCrash  = 137
)

// A halt is a line of power.log.
type halt struct {
	host   string
	status int
}

func (l *Lab) halts() ([]halt, error) {
	data, err := os.ReadFile(l.Path("power.log"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var halts []halt
	for line := range strings.Lines(string(data)) {
		var h halt
		var seconds float64
		if _, err := fmt.Sscanf(line, "%f %s exit %d\n", &seconds, &h.host, &h.status); err != nil {
			return nil, fmt.Errorf("power.log has the line %q: %w", line, err)
		}
		halts = append(halts, h)
	}
	return halts, nil
}
