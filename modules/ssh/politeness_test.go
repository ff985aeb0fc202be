package ssh

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// lateness polls a host that lets orchd in from `up` on, and returns how much later it got in.
func lateness(t *testing.T, p *pace, up time.Duration, knock func(ready bool) (in bool, met reception)) time.Duration {
	t.Helper()
	for start := time.Now(); time.Since(start) < time.Hour; time.Sleep(250 * time.Millisecond) {
		if err := p.wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		in, met := knock(time.Since(start) >= up)
		if in {
			return time.Since(start) - up
		}
		p.note(errors.New("no"), met)
	}
	return time.Hour
}

func TestUfwLimitDoesNotKeepOrchdOut(t *testing.T) {
	for limited, most := range map[bool]time.Duration{true: 12 * time.Second, false: 75 * time.Second} {
		for up := time.Second; up < 2*time.Minute; up += 3 * time.Second {
			synctest.Test(t, func(t *testing.T) {
				var hits []time.Time
				late := lateness(t, &pace{limited: limited}, up, func(ready bool) (bool, reception) {
					hits = append(slices.DeleteFunc(hits, func(at time.Time) bool { return time.Since(at) > 30*time.Second }), time.Now())
					if len(hits) >= 6 {
						hits = append(hits, time.Now()) // --update, after --set
						return false, turnedAway
					}
					return ready, turnedAway
				})
				if late > most {
					t.Errorf("limited %v, up after %v: %v late", limited, up, late)
				}
			})
		}
	}
}

func TestRefusedLoginsEarnNoPenalty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var penalty time.Time
		lateness(t, &pace{}, time.Minute, func(ready bool) (bool, reception) {
			if penalty = time.Now().Add(max(0, time.Until(penalty)) + 5*time.Second); time.Until(penalty) > 15*time.Second {
				t.Fatal("sshd has shut orchd out")
			}
			return ready, loginRefused
		})
	})
}

func TestAHostThatIsUpIsNotDialledAgain(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	run(t, h, Command{})
	s.frozen.Store(true)
	h.DisconnectIfSilent(t.Context())
	s.frozen.Store(false)
	run(t, h, Command{})
	const looks = 10
	for range looks {
		h.DisconnectIfSilent(t.Context())
		run(t, h, Command{})
	}
	if logins := s.logins.Load(); logins < 2 || logins > looks/2 { // A busy machine may miss a ping.
		t.Errorf("%d logins", logins)
	}
}

func TestAWrongSudoPasswordIsTriedOnce(t *testing.T) {
	s := startServer(t)
	write(t, s.path("password"), "right")
	for _, sudo := range []string{fakeSudo, strings.Replace(fakeSudo, "do :; done", "do exit 1; done", 1)} {
		write(t, s.path("sudo"), strings.Replace(sudo, "else\n", "else\necho >>asked\n", 1))
		write(t, s.path("asked"), "")
		p := s.pool(t, Options{Login: Login{SudoPasswordFile: write(t, s.path("wrong"), "wrong")}})
		var calls []<-chan outcome
		for i := range 8 {
			calls = append(calls, background(t.Context(), p.Host(Target{Name: fmt.Sprint("node", i)}), Command{}))
		}
		for _, call := range calls {
			wantError(t, (<-call).err, ErrLogin, "refused the password")
		}
		if asked := len(must(os.ReadFile(s.path("asked")))); asked != 1 {
			t.Errorf("sudo asked %d times", asked)
		}
	}
}

type decliningAgent struct{ agent.Agent }

func (decliningAgent) Sign(ssh.PublicKey, []byte) (*ssh.Signature, error) {
	return nil, errors.New("no")
}

// serveDecliningAgent holds a key, and never signs with it.
func (s *testServer) serveDecliningAgent(t *testing.T, key ed25519.PrivateKey) string {
	keys := decliningAgent{agent.NewKeyring()}
	_ = keys.Add(agent.AddedKey{PrivateKey: key})
	socket := must(net.ListenUnix("unix", &net.UnixAddr{Name: s.path("a")}))
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn) }()
		}
	}()
	return s.path("a")
}

func TestAnAgentThatDeclines(t *testing.T) {
	s := startServer(t)
	held := newKey()
	public := must(ssh.NewPublicKey(held.Public()))
	s.alsoAccepted.Store(&public)
	s.configure(t, "IdentityAgent "+s.serveDecliningAgent(t, held)+"\nIdentityFile "+write(t, s.path("held.pub"), string(ssh.MarshalAuthorizedKey(public))))
	run(t, s.host(t), Command{})
	write(t, s.path("key"), "")
	wantError(t, connectError(t, s.host(t)), ErrLogin, ssh.FingerprintSHA256(public)+" did not sign")
}

func TestKnownHostsCommand(t *testing.T) {
	s := startServer(t)
	write(t, s.path("list"), "#!/bin/sh\n[ \"$1\" = ORDER ] || echo \"$2 $3 $4 $5\"\n")
	const nowhere = "UserKnownHostsFile none\nKnownHostsCommand "
	s.configure(t, nowhere+s.path("list")+" %I %H %t %K")
	run(t, s.host(t), Command{})
	s.configure(t, nowhere+s.path("list")+" %I other %t %K")
	wantError(t, connectError(t, s.host(t)), ErrHostKey, "is unknown")
	s.configure(t, "KnownHostsCommand "+s.path("list")+" %I @revoked * %t %K")
	wantError(t, connectError(t, s.host(t)), ErrHostKey, "revoked at KnownHostsCommand:1")
	s.configure(t, "KnownHostsCommand sh -c 'echo down >&2; exit 1'")
	wantError(t, connectError(t, s.host(t)), ErrHostKey, "KnownHostsCommand failed", "down")
}

func TestTheEndOfALongLineIsKept(t *testing.T) {
	h := startServer(t).host(t)
	for _, separator := range []string{`\r`, " "} {
		got := run(t, h, Command{Script: `yes 0123456789 | head -n 10000 | tr '\n' '` + separator + `'; echo it failed; echo bye`})
		if !got.Truncated || len(got.Stdout) > DefaultOutputLimit || !strings.HasSuffix(got.Stdout, "it failed\nbye\n") ||
			!strings.Contains(got.Stdout, omission+"0123456789") {
			t.Errorf("with %q got %d bytes: %.100q", separator, len(got.Stdout), got.Stdout)
		}
	}
}

func TestNoPasswordIsAskedForWhereSudoWantsNone(t *testing.T) {
	s := startServer(t)
	runOnMany(t, s.pool(t, Options{Prompt: func(string) (string, error) { return "", errors.New("asked") }}), 3)
	runOnMany(t, s.pool(t, Options{Login: Login{SudoPasswordFile: s.path("absent")}}), 3)
}
