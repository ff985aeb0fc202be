//go:build e2e

package ssh

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh/agent"
)

// setUp makes keys and accounts. They exist only in sshd's own mount namespace.
const setUp = `set -e
chmod 755 . ..
for t in ed25519 ecdsa rsa; do ssh-keygen -qN '' -t $t -b $([ $t = rsa ] && echo 2048 || echo 256) -f host_$t; done
for k in key ca certified; do ssh-keygen -qN '' -t ed25519 -f $k; done
ssh-keygen -qN phrase -a 1 -t ecdsa -f locked
ssh-keygen -qs ca -I user -n root certified.pub
ssh-keygen -qs ca -I host -h -n 127.0.0.1 host_ed25519.pub
cat key.pub locked.pub >authorized
echo "* $(cat host_ed25519.pub)" >known_hosts
mkdir home upper work
echo 'printf chatter; echo noise >&2' >home/.bashrc; echo 'echo chatter' >home/.cshrc
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$PWD/upper,workdir=$PWD/work" /etc
mount -t tmpfs tmpfs /run; mkdir /run/sshd
id=61000
for account in ops:bash csh:tcsh asks:sh tty:sh; do
	id=$((id + 1))
	echo "${account%:*}:x:$id:65534::$PWD/home:/bin/${account#*:}" >>/etc/passwd
	echo "${account%:*}:*:20000:0:99999:7:::" >>/etc/shadow
done
echo asks:sesame | chpasswd
printf '%s\n' 'Defaults !fqdn' 'Defaults:tty requiretty' 'ops,csh,tty ALL=NOPASSWD:ALL' 'asks ALL=ALL' >/etc/sudoers
exec /usr/sbin/sshd -De -f "$PWD/sshd_config"
`

func startOpenSSH(t *testing.T, settings string) *testServer {
	t.Helper()
	t.Parallel()
	return launchOpenSSH(t, settings)
}

// launchOpenSSH needs root, openssh-server, sudo, tcsh and busybox.
func launchOpenSSH(t testing.TB, settings string) *testServer {
	t.Helper()
	s := &testServer{dir: t.TempDir()}
	free := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	s.port = must(net.ResolveTCPAddr("tcp", free.Addr().String())).Port
	_ = free.Close()
	write(t, s.path("sshd_config"), strings.ReplaceAll(settings+"\nListenAddress "+s.address()+`
		HostKey DIR/host_ed25519
		HostKey DIR/host_ecdsa
		HostKey DIR/host_rsa
		HostCertificate DIR/host_ed25519-cert.pub
		TrustedUserCAKeys DIR/ca.pub
		AuthorizedKeysFile DIR/authorized
		StrictModes no
		UsePAM yes
		PidFile none`, "DIR", s.dir))
	cmd := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-c", setUp)
	cmd.Dir = s.dir
	log := bufio.NewReader(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	if line, _ := log.ReadString('\n'); !strings.Contains(line, "Server listening") {
		t.Fatalf("sshd did not start (this needs root and openssh-server): %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	s.configure(t, "")
	return s
}

func (s *testServer) sh(t *testing.T, script string) error {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), fmt.Sprintf("NAME=[127.0.0.1]:%d", s.port))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// agree checks that orchd and ssh both connect, or both do not.
func (s *testServer) agree(t *testing.T, about string, want bool) {
	t.Helper()
	reference := s.sh(t, "ssh -F config -o BatchMode=yes -o UpdateHostKeys=no node true")
	if err := connectError(t, s.host(t)); (err == nil) != want || (reference == nil) != want {
		t.Errorf("%s: orchd: %v; ssh: %v", about, err, reference)
	}
}

func TestOpenSSHScripts(t *testing.T) {
	for name, c := range map[string]struct{ sshd, user string }{
		"bash":        {"", "ops"},
		"tcsh":        {"", "csh"},
		"one session": {"MaxSessions 1", "root"},
		"busybox":     {"ForceCommand PATH=DIR/busybox; eval \"$SSH_ORIGINAL_COMMAND\"", "root"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startOpenSSH(t, c.sshd)
			if err := s.sh(t, "mkdir busybox; busybox --install -s busybox"); err != nil {
				t.Fatal(err)
			}
			s.configure(t, "User "+c.user)
			h := s.host(t)
			wantOutput(t, h, Command{Script: "id -u"}, "0\n")
			checkExactResults(t, h)
			checkCappedOutput(t, h)
			checkEndlessOutput(t, h, s.gate(t, "endless"))
			checkKill(t, h, s.gate(t, "kill"))
			checkReceipt(t, h, s.gate(t, "receipt"), h.Disconnect)
		})
	}
}

// checkEndlessOutput stops a script that prints for ever, once the host has had to trim its output.
func checkEndlessOutput(t *testing.T, h *Host, gate string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := background(ctx, h, Command{Receipt: "endless", Env: map[string]string{"GATE": gate}, Script: `
		echo first
		(until [ -e "${0%.sh}.out.tail" ]; do sleep 0.1; done; echo >"$GATE") &
		while :; do printf '%0999d\n' 0; done`})
	must(os.ReadFile(gate))
	cancel()
	got := <-done
	wantError(t, got.err, context.Canceled, "killed")
	if !got.Truncated || len(got.Stdout) > DefaultOutputLimit || !strings.HasPrefix(got.Stdout, "first\n0") || !strings.Contains(got.Stdout, omission+"0") {
		t.Errorf("got %d bytes: %.200q", len(got.Stdout), strings.ReplaceAll(got.Stdout, "0000", ""))
	}
}

func TestOpenSSHKnownHosts(t *testing.T) {
	s := startOpenSSH(t, "")
	for script, want := range map[string]bool{
		`echo "$NAME $(cat host_rsa.pub)"`:                                                            true,
		`echo bad line; echo "other,$NAME $(cat host_ecdsa.pub)"`:                                     true,
		`echo "127.0.0.1 $(cat host_ed25519.pub)"`:                                                    true,
		`echo "@cert-authority * $(cat ca.pub)"`:                                                      true,
		`(echo "$NAME $(cat host_rsa.pub)"; echo "x $(cat key.pub)") >h; ssh-keygen -Hf h >&2; cat h`: true,
		`echo "$NAME $(cat key.pub)"`:                                                                 false,
		`echo "*,!*127.* $(cat host_ed25519.pub)"`:                                                    false,
		`echo "@cert-authority * $(cat key.pub)"`:                                                     false,
		`for m in @cert-authority @revoked; do echo "$m * $(cat ca.pub)"; done`:                       false,
		`for m in '' @revoked; do echo "$m * $(cat host_ed25519.pub)"; done`:                          false,
	} {
		if err := s.sh(t, "{ "+script+"; } >known_hosts"); err != nil {
			t.Fatal(err)
		}
		s.agree(t, script, want)
	}
}

// serveAgent starts an agent that holds some keys which no server knows.
func (s *testServer) serveAgent(t *testing.T, strangers int) {
	keys := agent.NewKeyring()
	for range strangers {
		_ = keys.Add(agent.AddedKey{PrivateKey: newKey()})
	}
	socket := must(net.ListenUnix("unix", &net.UnixAddr{Name: s.path("agent")}))
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn) }()
		}
	}()
}

func TestOpenSSHIdentities(t *testing.T) {
	s := startOpenSSH(t, "MaxAuthTries 3")
	s.serveAgent(t, 10)
	if err := s.sh(t, "SSH_AUTH_SOCK=agent ssh-add key; rm key"); err != nil {
		t.Fatal(err)
	}
	s.configure(t, "IdentityAgent "+s.path("agent"))
	s.agree(t, "the last of an agent's many keys", true)
	s.configure(t, "User root\nIdentityFile "+s.path("certified"))
	s.agree(t, "a user certificate", true)
	s.configure(t, "IdentityFile "+s.path("locked"))
	wantError(t, connectError(t, s.host(t)), ErrLogin, "encrypted", "ssh-add")
	runOnMany(t, s.pool(t, Options{Prompt: func(string) (string, error) { return "phrase", nil }}), 2)
}

func TestOpenSSHSudo(t *testing.T) {
	s := startOpenSSH(t, "")
	as := func(user, password string) error {
		login := Login{User: user}
		if password != "" {
			login.SudoPasswordFile = write(t, s.path("password"), password)
		}
		return connectError(t, s.pool(t, Options{Login: login}).Host(Target{Name: "node"}))
	}
	wantError(t, as("asks", ""), ErrLogin, "node", "password is required")
	wantError(t, as("asks", "wrong"), ErrLogin, "refused the password")
	wantError(t, as("tty", ""), ErrLogin, "requiretty")
	if err := as("asks", "sesame\n"); err != nil {
		t.Error(err)
	}
}

func TestOpenSSHProxies(t *testing.T) {
	s := startOpenSSH(t, "MaxSessions 1\nMaxStartups 4")
	s.configure(t, "Host node*\nProxyCommand busybox nc %h %p")
	s.agree(t, "ProxyCommand", true)
	s.configure(t, "Host node*\nProxyCommand sh -c 'sleep 7; exec busybox nc %h %p'")
	s.agree(t, "a ProxyCommand that first logs in to a cloud", true)
	s.configure(t, "Host node*\nProxyJump outer,inner")
	s.agree(t, "two jumps", true)
	runOnMany(t, s.pool(t, Options{}), 12)
	if err := s.sh(t, `echo "$NAME $(cat host_ed25519.pub)" >known_hosts`); err != nil {
		t.Fatal(err)
	}
	s.configure(t, "Host node\nProxyJump bastion\nHost bastion\nHostKeyAlias stranger")
	s.agree(t, "an unknown bastion", false)
}

func TestOpenSSHSilentPeerBehindBastion(t *testing.T) {
	s := startOpenSSH(t, "")
	var frozen atomic.Bool
	cable := listen(t, func(conn net.Conn) {
		splice(freezable{conn, &frozen}, must(net.DialTCP("tcp", nil, must(net.ResolveTCPAddr("tcp", s.address())))))
	})
	s.configure(t, fmt.Sprint("Host node\nProxyJump bastion\nConnectTimeout 2\nPort ", cable))
	h := s.host(t)
	run(t, h, Command{})
	frozen.Store(true)
	wantError(t, connectError(t, h), ErrConnectionLost, "no answer")
	wantError(t, connectError(t, h), ErrUnreachable)
}
