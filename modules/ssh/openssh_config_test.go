//go:build e2e

package ssh

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

func (s *testServer) mustSh(t *testing.T, script string) {
	t.Helper()
	if err := s.sh(t, script); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
}

func TestOpenSSHSignaturePolicy(t *testing.T) {
	s := startOpenSSH(t, "PubkeyAcceptedAlgorithms -rsa-sha2-512*")
	s.mustSh(t, `ssh-keygen -qN '' -t rsa -b 2048 -f rsa; cat rsa.pub >>authorized; rm key key.pub
		cp rsa rsacert; cp rsa.pub rsacert.pub; ssh-keygen -qs ca -I user -n root rsacert.pub
		for t in ed25519 rsa; do echo "* $(cat host_$t.pub)"; done >known_hosts
		echo "@cert-authority * $(cat ca.pub)" >authority`)
	const (
		rsa       = "IdentityFile DIR/rsa\n"
		certified = "User root\nIdentityFile DIR/certified\n"
		rsaCert   = "User root\nIdentityFile DIR/rsacert\n"
		rsa256    = rsa + "PubkeyAcceptedAlgorithms rsa-sha2-256\n"
		authority = certified + "UserKnownHostsFile DIR/authority\n"
	)
	for config, want := range map[string]bool{
		rsa256: true,
		rsa + "PubkeyAcceptedAlgorithms rsa-sha2-512":                          false,
		rsa + "PubkeyAcceptedAlgorithms -rsa-sha2-512":                         true,
		rsa + "PubkeyAcceptedKeyTypes ssh-ed25519":                             false,
		rsaCert + "PubkeyAcceptedAlgorithms rsa-sha2-256-cert-v01@openssh.com": true,
		certified + "PubkeyAcceptedAlgorithms ssh-ed25519*":                    true,
		certified + "PubkeyAcceptedAlgorithms -*-cert-*":                       false,
		rsa256 + "RequiredRSASize 2048":                                        true,
		rsa256 + "RequiredRSASize 3072":                                        false,
		certified + "HostKeyAlgorithms rsa-sha2-512":                           true,
		certified + "HostKeyAlgorithms rsa-sha2-512\nRequiredRSASize 3072":     false,
		authority + "CASignatureAlgorithms ssh-ed25519":                        true,
		authority + "CASignatureAlgorithms -ssh-ed25519":                       false,
	} {
		s.configure(t, strings.ReplaceAll(config, "DIR", s.dir))
		s.agree(t, config, want)
	}
}

func TestOpenSSHOverIPv6(t *testing.T) {
	t.Parallel()
	free, err := net.ListenTCP("tcp6", &net.TCPAddr{IP: net.IPv6loopback})
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	address := free.Addr().String()
	_ = free.Close()
	s := launchOpenSSH(t, "ListenAddress "+address)
	_, port, _ := net.SplitHostPort(address)
	s.mustSh(t, fmt.Sprintf(`echo "%s $(cat host_ed25519.pub)" >known_hosts`, address))
	direct := "HostName ::1\nPort " + port
	for config, want := range map[string]bool{
		direct:                          true,
		direct + "\nAddressFamily inet": false,
		direct + "\nHost node\nProxyJump bastion": true,
	} {
		s.configure(t, config)
		s.agree(t, config, want)
	}

	// A Node's address takes the place of HostName.
	write(t, s.path("config"), strings.Join([]string{
		"User ops", "Port " + port, "IdentityFile " + s.path("key"), "UserKnownHostsFile " + s.path("known_hosts"),
	}, "\n"))
	h := s.pool(t, Options{}).Host(Target{Name: "node", Address: "::1"})
	tunnel := must(h.Dial(t.Context(), address))
	defer tunnel.Close()
	if greeting := must(io.ReadAll(io.LimitReader(tunnel, 4))); string(greeting) != "SSH-" {
		t.Errorf("the tunnel gave %q", greeting)
	}
}

func TestOpenSSHFirstContact(t *testing.T) {
	s := startOpenSSH(t, "")
	write(t, s.path("known_hosts"), "")
	s.agree(t, "an unknown key", false)
	wantError(t, connectError(t, s.host(t)), ErrHostKey, ssh.FingerprintSHA256(readPublicKey(s.path("host_ed25519.pub"))), "add the line")
	for _, config := range []string{"", "HashKnownHosts yes", "HostKeyAlias alias"} {
		write(t, s.path("known_hosts"), "")
		s.configure(t, "StrictHostKeyChecking accept-new\n"+config)
		run(t, s.host(t), Command{})
		s.configure(t, "StrictHostKeyChecking yes\n"+config)
		s.agree(t, "what orchd recorded with "+config, true)
	}
}

func TestOpenSSHChoiceOfKeys(t *testing.T) {
	s := startOpenSSH(t, "")
	s.serveAgent(t, 0)
	s.mustSh(t, "SSH_AUTH_SOCK=agent ssh-add key; rm key key.pub; mv certified-cert.pub elsewhere")
	write(t, s.path("included"), "IdentityAgent "+s.path("agent"))
	for config, want := range map[string]bool{
		"Include DIR/included":                                                 true,
		"Include DIR/included\nIdentitiesOnly yes":                             false,
		"User root\nIdentityFile DIR/certified":                                false,
		"User root\nIdentityFile DIR/certified\nCertificateFile DIR/elsewhere": true,
	} {
		s.configure(t, strings.ReplaceAll(config, "DIR", s.dir))
		s.agree(t, config, want)
	}
}
