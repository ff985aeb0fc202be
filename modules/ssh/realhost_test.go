//go:build e2e

package ssh

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orchd/modules/internal/realhost"
)

func realPool(t *testing.T, machine *realhost.Host, login Login) *Pool {
	t.Helper()
	login.ConfigFile = machine.ConfigFile
	p := NewPool(Options{Login: login})
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func TestRealHost(t *testing.T) {
	machine := realhost.Start(t)
	machine.Sh(t, `useradd -m asks; echo asks:sesame | chpasswd; echo 'asks ALL=(ALL) ALL' >/etc/sudoers.d/asks
		sed -i '1i auth required pam_faillock.so preauth deny=3' /etc/pam.d/common-auth
		sed -i 's/^auth.*pam_deny.so/auth [default=die] pam_faillock.so authfail deny=3/' /etc/pam.d/common-auth`)
	t.Run("sudo", func(t *testing.T) { checkSudoPassword(t, machine) })

	// As on Ubuntu from 25.10.
	machine.Sh(t, `ln -s /usr/lib/cargo/bin/sudo /usr/lib/cargo/bin/coreutils/* /usr/local/bin; sed -i '/^Defaults/d' /etc/sudoers
		echo 'Defaults secure_path="/usr/local/bin:/usr/sbin:/usr/bin"' >>/etc/sudoers`)
	t.Run("sudo-rs", func(t *testing.T) { checkSudoPassword(t, machine) })
	t.Run("uutils", func(t *testing.T) {
		h := realPool(t, machine, Login{User: "ops"}).Host(Target{Name: "node"})
		wantOutput(t, h, Command{Script: "id -u; sudo --version 2>&1 | grep -c sudo-rs; readlink -f $(command -v head) | grep -c 'cargo\\|coreutils'"}, "0\n1\n1\n")
		checkExactResults(t, h)
		checkCappedOutput(t, h)
	})
	t.Run("penalties", func(t *testing.T) {
		machine.Sh(t, "echo booting >/run/nologin")
		h := realPool(t, machine, Login{User: "ops"}).Host(Target{Name: "node"})
		for range 5 {
			if connectError(t, h) == nil {
				t.Fatal("the login was not refused")
			}
		}
		machine.Sh(t, "rm /run/nologin")
		run(t, h, Command{})
		machine.Sh(t, `journalctl -u ssh >/tmp/log; grep -q 'Accepted publickey' /tmp/log; if grep 'drop connection' /tmp/log; then exit 1; fi`)
	})
	t.Run("ufw", func(t *testing.T) {
		if out, err := machine.Try("ufw limit ssh && ufw --force enable && ls /proc/net/xt_recent/*"); err != nil {
			t.Skipf("this kernel cannot run `ufw limit`: %s", out)
		}
		machine.Sh(t, "systemctl stop ssh")
		h := realPool(t, machine, Login{}).Host(Target{Name: "node"})
		h.DialSparingly()
		for end := time.Now().Add(3 * time.Second); time.Now().Before(end); {
			wantError(t, connectError(t, h), ErrUnreachable)
		}
		machine.Sh(t, "systemctl start ssh")
		run(t, h, Command{})
	})
}

// checkSudoPassword plays eight hosts that share one account.
func checkSudoPassword(t *testing.T, machine *realhost.Host) {
	t.Helper()
	as := func(password string, hosts int) (errs []error) {
		login := Login{User: "asks"}
		if password != "" {
			login.SudoPasswordFile = write(t, filepath.Join(t.TempDir(), "password"), password)
		}
		p := realPool(t, machine, login)
		for i := range hosts {
			// The address only tells the hosts apart: the config's HostName wins.
			errs = append(errs, connectError(t, p.Host(Target{Name: "node", Address: fmt.Sprint("127.0.0.", i+1)})))
		}
		return errs
	}
	wantError(t, as("", 1)[0], ErrLogin, "NOPASSWD")
	machine.Sh(t, "faillock --user asks --reset")
	for _, err := range as("wrong", 8) {
		wantError(t, err, ErrLogin, "refused the password")
	}
	machine.Await(t, "! pgrep -x sudo")
	if tally := machine.Sh(t, "faillock --user asks"); strings.Count(tally, " V\n") != 1 {
		t.Errorf("PAM should have counted one failure:\n%s", tally)
	}
	if err := as("sesame", 1)[0]; err != nil {
		t.Error(err)
	}
}
