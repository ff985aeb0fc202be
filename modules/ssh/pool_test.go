package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func connectError(t *testing.T, h *Host) error {
	t.Helper()
	_, err := h.Run(t.Context(), Command{})
	return err
}

func runOnMany(t testing.TB, p *Pool, hosts int) {
	t.Helper()
	var calls []<-chan outcome
	for i := range hosts {
		calls = append(calls, background(t.Context(), p.Host(Target{Name: fmt.Sprint("node", i)}), Command{Script: "echo hi"}))
	}
	for _, call := range calls {
		if got := <-call; got.err != nil || got.Stdout != "hi\n" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestHostKeys(t *testing.T) {
	s := startServer(t)
	shown, other := s.hostKey.PublicKey(), must(ssh.NewPublicKey(newKey().Public()))
	write(t, s.path("known_hosts"), "")
	s.configure(t, "StrictHostKeyChecking no")
	var warnings []string
	h := s.pool(t, Options{Warn: func(m string) { warnings = append(warnings, m) }}).Host(Target{Name: "node"})
	wantError(t, connectError(t, h), ErrHostKey, ssh.FingerprintSHA256(shown), s.path("known_hosts"))

	write(t, s.path("known_hosts"), knownhosts.Line([]string{s.address()}, other))
	wantError(t, connectError(t, h), ErrHostKey, ssh.FingerprintSHA256(shown), ssh.FingerprintSHA256(other))
	if len(warnings) != 1 || !strings.Contains(warnings[0], "StrictHostKeyChecking") {
		t.Errorf("warnings: %q", warnings)
	}

	s.configure(t, "StrictHostKeyChecking accept-new\nHashKnownHosts yes")
	wantError(t, connectError(t, s.host(t)), ErrHostKey, "changed")
	write(t, s.path("known_hosts"), "no final newline")
	recreated := s.host(t)
	recreated.RefuseNewKeys()
	wantError(t, connectError(t, recreated), ErrHostKey, "is unknown")
	if must(recreated.KeyOnRecord(t.Context())) {
		t.Error("a key that was refused is on record")
	}
	run(t, s.host(t), Command{})
	s.configure(t, "")
	run(t, s.host(t), Command{})

	write(t, s.path("known_hosts"), knownhosts.Line([]string{s.address()}, shown)+"\n@revoked "+knownhosts.Line([]string{"*"}, shown))
	wantError(t, connectError(t, s.host(t)), ErrHostKey, "revoked")
}

func TestMissingKey(t *testing.T) {
	s := startServer(t)
	write(t, s.path("key"), "not a key")
	wantError(t, connectError(t, s.host(t)), ErrLogin, "node", s.path("key"))
}

func TestSudoPassword(t *testing.T) {
	s := startServer(t)
	write(t, s.path("password"), "it's right\n")
	wantError(t, connectError(t, s.host(t)), ErrLogin, "password is required", "NOPASSWD")

	fromFile := func(file string) *Host {
		return s.pool(t, Options{Login: Login{SudoPasswordFile: file}}).Host(Target{Name: "node"})
	}
	run(t, fromFile(s.path("password")), Command{})
	run(t, fromFile(write(t, s.path("from-windows"), "\ufeffit's right\r\n")), Command{})
	wantError(t, connectError(t, fromFile(write(t, s.path("wrong"), "wrong"))), ErrLogin, "refused the password")

	asked := 0
	runOnMany(t, s.pool(t, Options{Prompt: func(string) (string, error) { asked++; return "it's right", nil }}), 3)
	if asked != 1 {
		t.Errorf("asked %d times", asked)
	}
}

func TestDial(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	conn := must(h.Dial(t.Context(), s.address()))
	defer conn.Close()
	greeting := make([]byte, 4)
	if _, err := io.ReadFull(conn, greeting); err != nil || string(greeting) != "SSH-" {
		t.Errorf("read %q, %v", greeting, err)
	}
	_ = conn.SetDeadline(time.Now())
	_, err := io.ReadAll(conn)
	wantError(t, err, os.ErrDeadlineExceeded)
	_, err = h.Dial(t.Context(), "forbidden.invalid:1")
	wantError(t, err, ErrForwardingRefused)
}

func TestOneBastionServesMoreHostsThanThePoolHolds(t *testing.T) {
	s := startServer(t)
	s.configure(t, "Host node*\nProxyJump bastion")
	p := s.pool(t, Options{})
	p.room = 4
	runOnMany(t, p, 3)
	if logins := s.logins.Load(); logins != 4 {
		t.Errorf("%d logins for three hosts and a bastion", logins)
	}
	runOnMany(t, p, 12)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) > 5 {
		t.Errorf("%d connections are open", len(p.open))
	}
}

func TestALoginThatMadeRoomIsNotRepeatedAtOnce(t *testing.T) {
	s := startServer(t)
	p := s.pool(t, Options{})
	p.room = 1
	first, second := p.Host(Target{Name: "node1"}), p.Host(Target{Name: "node2"})
	check := func(h *Host, logins int) {
		t.Helper()
		if err := h.CheckLogin(t.Context()); err != nil || int(s.logins.Load()) != logins {
			t.Fatalf("%d logins, want %d; error %v", s.logins.Load(), logins, err)
		}
	}
	check(first, 1)
	check(second, 2)
	check(first, 2)
	first.retired = first.retired.Add(-time.Hour)
	check(first, 3)
	first.Disconnect()
	check(first, 4)
}

func TestAHostCanSkipFullQueues(t *testing.T) {
	s := startServer(t)
	s.configure(t, "Host cp\nProxyJump bastion")
	p := s.pool(t, Options{})
	p.room, p.handshakes = 0, make(semaphore)
	worker, controlPlane := p.Host(Target{Name: "worker"}), p.Host(Target{Name: "cp"})
	controlPlane.SkipQueues()
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := worker.CheckLogin(brief); !errors.Is(err, ErrUnreachable) {
		t.Errorf("the queues are not full: %v", err)
	}
	patient, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := controlPlane.CheckLogin(patient); err != nil {
		t.Error(err)
	}
}

func TestAnUnfitHostRunsNothing(t *testing.T) {
	s := startServer(t)
	h := s.pool(t, Options{Login: Login{Sudo: new(false)}}).Host(Target{Name: "node"})
	write(t, s.path("mkdir"), "#!/bin/sh\nexit 1\n")
	for _, receipt := range []string{"", "once"} {
		_, err := h.Run(t.Context(), Command{Script: ": >ran", Receipt: receipt})
		if !errors.Is(err, ErrLogin) || errors.Is(err, ErrConnectionLost) || !strings.Contains(err.Error(), "cannot be made") {
			t.Errorf("with the receipt %q: %v", receipt, err)
		}
	}
	if _, err := os.Stat(s.path("ran")); err == nil {
		t.Error("the script ran")
	}
}

func TestJumpLoop(t *testing.T) {
	s := startServer(t)
	s.configure(t, "ProxyJump bastion")
	wantError(t, connectError(t, s.host(t)), ErrLogin, "loop")
}

func TestSilentPeers(t *testing.T) {
	s := startServer(t)
	h := s.host(t)
	h.pool.keepalive = 250 * time.Millisecond
	run(t, h, Command{})
	s.frozen.Store(true)
	wantError(t, connectError(t, h), ErrConnectionLost, "no answer")

	s.configure(t, fmt.Sprint("ConnectTimeout 1\nPort ", listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })))
	wantError(t, connectError(t, s.host(t)), ErrUnreachable, "did not answer")
}

func TestCancelledDial(t *testing.T) {
	s := startServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.configure(t, fmt.Sprint("Port ", listen(t, func(net.Conn) { cancel() })))
	_, err := s.host(t).BootID(ctx)
	wantError(t, err, ErrUnreachable)
	wantError(t, err, context.Canceled)
}
