package ssh

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The stand-in for id keeps the shell's files in the test's folder, even for root.
const (
	fakeID   = "#!/bin/sh\necho 1000\n"
	fakeSudo = `#!/bin/sh
if [ "$1" = -n ]; then
	[ ! -e password ] || { echo "sudo: a password is required" >&2; exit 1; }
	shift
else
	while [ -e password ] && { printf %s "$3" >&2; read -r typed || exit 1; [ "$typed" != "$(cat password)" ]; }; do :; done
	shift 3
fi
echo >>sudos
exec "$@"
`
)

// A testServer is an SSH server on loopback that runs the local sh in a temporary folder.
type testServer struct {
	dir     string
	port    int
	hostKey ssh.Signer
	logins  atomic.Int32
	// frozen makes the server swallow all that it receives.
	frozen atomic.Bool
	// alsoAccepted is a second key that may log in.
	alsoAccepted atomic.Pointer[ssh.PublicKey]
	// shells is read-locked by each running shell.
	shells sync.RWMutex
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

func listen(t testing.TB, serve func(net.Conn)) (port int) {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
	return must(net.ResolveTCPAddr("tcp", listener.Addr().String())).Port
}

// freezable is a connection whose peer can seem to have been unplugged.
type freezable struct {
	net.Conn
	frozen *atomic.Bool
}

func (f freezable) Read(p []byte) (int, error) {
	for {
		if n, err := f.Conn.Read(p); err != nil || !f.frozen.Load() {
			return n, err
		}
	}
}

func startServer(t *testing.T) *testServer {
	t.Helper()
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this machine cannot play a host: it has no setsid")
	}
	t.Parallel()
	s := &testServer{dir: t.TempDir(), hostKey: must(ssh.NewSignerFromKey(newKey()))}
	userKey := newKey()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if also := s.alsoAccepted.Load(); !sameKey(key, must(ssh.NewPublicKey(userKey.Public()))) && (also == nil || !sameKey(key, *also)) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(s.hostKey)
	ctx, endShells := context.WithCancel(context.Background())
	// A shell still writes after its last reply, so all must be gone before the folder is removed.
	t.Cleanup(func() {
		endShells()
		s.shells.Lock()
	})
	s.port = listen(t, func(conn net.Conn) { s.serve(ctx, freezable{conn, &s.frozen}, config) })
	write(t, s.path("id"), fakeID)
	write(t, s.path("sudo"), fakeSudo)
	write(t, s.path("key"), string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(userKey, "")))))
	write(t, s.path("known_hosts"), knownhosts.Line([]string{s.address()}, s.hostKey.PublicKey()))
	s.configure(t, "")
	return s
}

func (s *testServer) path(name string) string { return filepath.Join(s.dir, name) }
func (s *testServer) address() string         { return "127.0.0.1:" + strconv.Itoa(s.port) }

// configure writes an SSH config in which the given lines win over working defaults.
func (s *testServer) configure(t testing.TB, lines string) {
	t.Helper()
	write(t, s.path("config"), lines+"\nHost *\nHostName 127.0.0.1\nUser ops\nIdentityAgent none\nGlobalKnownHostsFile none\nPort "+
		strconv.Itoa(s.port)+"\nIdentityFile "+s.path("key")+"\nUserKnownHostsFile "+s.path("known_hosts")+"\n")
}

func (s *testServer) pool(t testing.TB, options Options) *Pool {
	t.Helper()
	options.Login.ConfigFile = s.path("config")
	p := NewPool(options)
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func (s *testServer) host(t *testing.T) *Host {
	t.Helper()
	return s.pool(t, Options{}).Host(Target{Name: "node"})
}

// gate makes a FIFO, through which a script and the test wait for each other.
func (s *testServer) gate(t *testing.T, name string) string {
	t.Helper()
	if err := syscall.Mkfifo(s.path(name), 0o600); err != nil {
		t.Fatal(err)
	}
	return s.path(name)
}

func (s *testServer) serve(ctx context.Context, conn net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	s.logins.Add(1)
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		if opening.ChannelType() == "session" {
			go s.session(ctx, opening)
		} else {
			go forward(opening)
		}
	}
}

func (s *testServer) session(ctx context.Context, opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	request := <-requests
	var payload struct{ Command string }
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	if !s.shells.TryRLock() {
		return
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", "printf 'Welcome!'; echo noise >&2; "+payload.Command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		return channel.Close()
	}
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + s.dir + ":" + os.Getenv("PATH"), "TMPDIR=" + s.dir}
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin := must(cmd.StdinPipe())
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
	s.shells.RUnlock()
	_, _ = channel.SendRequest("exit-status", false, []byte{0, 0, 0, byte(cmd.ProcessState.ExitCode())})
}

// forward allows only 127.0.0.1.
func forward(opening ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(opening.ExtraData(), &to) != nil || to.Host != "127.0.0.1" {
		_ = opening.Reject(ssh.Prohibited, "no")
		return
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(to.Port)})
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, "refused")
		return
	}
	if channel, _, err := opening.Accept(); err == nil {
		splice(conn, channel)
	}
}

func splice(a, b io.ReadWriteCloser) {
	go func() {
		_, _ = io.Copy(a, b)
		_ = a.Close()
	}()
	_, _ = io.Copy(b, a)
	_ = b.Close()
}
