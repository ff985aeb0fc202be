package sshconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Query is what would be on ssh's command line.
type Query struct {
	Name string
	// Address is dialled if the config has no HostName, or if it is Pinned.
	// The config's sections for it then apply along with those for Name.
	Address string
	Pinned  bool
	User    string
	Port    int
}

// Settings say how to reach one host. Paths and commands are fully expanded.
type Settings struct {
	HostName, User string
	Port           int
	// Network is tcp, tcp4 or tcp6.
	Network string
	// ConnectTimeout is zero if the config has none.
	ConnectTimeout time.Duration
	ProxyJump      []Query
	ProxyCommand   string

	// IdentityFiles are those that the config names; DefaultIdentityFiles apply if it names none.
	IdentityFiles, DefaultIdentityFiles, CertificateFiles []string
	IdentitiesOnly                                        bool
	AgentSocket                                           string

	HostKeyAlias                     string
	UserKnownHosts, GlobalKnownHosts []string
	AcceptNew, HashKnownHosts        bool
	// KnownHostsCommand, if not nil, gives the program and the arguments that list more keys.
	KnownHostsCommand func(KeyQuery) ([]string, error)

	// These are as written; see Algorithms.
	Ciphers, MACs, KexAlgorithms, HostKeyAlgorithms string
	PubkeyAcceptedAlgorithms, CASignatureAlgorithms string
	// RequiredRSASize is the least size of a host's or a user's RSA key, in bits.
	RequiredRSASize int

	// Warnings name the directives that apply to this host and have no effect.
	Warnings []string
}

// Resolve finds the settings for a host. It runs the commands of `Match exec` lines.
func (c *Config) Resolve(ctx context.Context, query Query) (*Settings, error) {
	l, err := c.find(ctx, query, "")
	if err == nil && query.Address != "" && (query.Pinned || l.value("hostname") == "" && !l.canonical) {
		l, err = c.find(ctx, query, query.Address)
	}
	if err != nil {
		return nil, err
	}
	s := &Settings{
		HostName:          l.hostName(),
		User:              l.user(),
		Network:           cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[l.value("addressfamily")], "tcp"),
		IdentitiesOnly:    l.is("identitiesonly", "yes", "true"),
		HostKeyAlias:      strings.ToLower(l.value("hostkeyalias")),
		AcceptNew:         l.is("stricthostkeychecking", "accept-new"),
		HashKnownHosts:    l.is("hashknownhosts", "yes", "true"),
		Ciphers:           l.value("ciphers"),
		MACs:              l.value("macs"),
		KexAlgorithms:     l.value("kexalgorithms"),
		HostKeyAlgorithms: l.value("hostkeyalgorithms"),

		PubkeyAcceptedAlgorithms: cmp.Or(l.value("pubkeyacceptedalgorithms"), l.value("pubkeyacceptedkeytypes")),
		CASignatureAlgorithms:    l.value("casignaturealgorithms"),
	}
	s.KnownHostsCommand = l.knownHostsCommand()
	return s, errors.Join(l.readNumbers(s), l.readRSASize(s), l.readProxy(s), l.readFiles(s), l.readAgent(s), l.findUnsupported(s))
}

func (l *lookup) is(keyword string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(l.value(keyword)))
}

func (l *lookup) readNumbers(s *Settings) (err error) {
	if s.Port, err = parsePort(l.port()); err != nil {
		return err
	}
	timeout := l.value("connecttimeout")
	if timeout == "" || timeout == "none" {
		return nil
	}
	if last := timeout[len(timeout)-1]; '0' <= last && last <= '9' {
		timeout += "s"
	}
	if s.ConnectTimeout, err = time.ParseDuration(strings.ToLower(timeout)); err != nil || s.ConnectTimeout < 0 {
		return fmt.Errorf("%s: ConnectTimeout must be a number of seconds", l.found["connecttimeout"][0].position)
	}
	return nil
}

func (l *lookup) readRSASize(s *Settings) (err error) {
	if s.RequiredRSASize, err = strconv.Atoi(cmp.Or(l.value("requiredrsasize"), "1024")); err != nil {
		return fmt.Errorf("%s: RequiredRSASize must be a number of bits", l.found["requiredrsasize"][0].position)
	}
	return nil
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("the SSH port %q is not a number from 1 to 65535", text)
	}
	return int(port), nil
}

func (l *lookup) proxied() bool { return len(l.found["proxy"]) > 0 && !l.is("proxy", "none") }

func (l *lookup) readProxy(s *Settings) (err error) {
	if !l.proxied() {
		return nil
	}
	d := l.found["proxy"][0]
	if d.keyword == "proxycommand" {
		s.ProxyCommand, err = l.expandCommand(d.text)
	} else {
		var hops string
		if hops, err = l.expand(token, d.args[0]); err == nil {
			s.ProxyJump, err = parseJumps(hops)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", d.position, d.name, err)
	}
	return nil
}

func parseJumps(text string) ([]Query, error) {
	var jumps []Query
	for hop := range strings.SplitSeq(text, ",") {
		var jump Query
		hop = strings.TrimPrefix(hop, "ssh://")
		if at := strings.LastIndex(hop, "@"); at >= 0 {
			jump.User, hop = hop[:at], hop[at+1:]
		}
		if host, port, err := net.SplitHostPort(hop); err == nil {
			if jump.Port, err = parsePort(port); err != nil {
				return nil, err
			}
			hop = host
		}
		if jump.Name = strings.Trim(hop, "[]"); jump.Name == "" {
			return nil, fmt.Errorf("%q lacks a host", text)
		}
		jumps = append(jumps, jump)
	}
	return jumps, nil
}

func (l *lookup) readFiles(s *Settings) error {
	var errs []error
	expand := func(paths ...string) (files []string) {
		for _, path := range paths {
			file, err := l.expandPath(path)
			errs = append(errs, err)
			if path != "none" && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		return files
	}
	s.IdentityFiles = expand(l.every("identityfile")...)
	if len(l.found["identityfile"]) == 0 {
		s.DefaultIdentityFiles = expand("~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk")
	}
	s.CertificateFiles = expand(l.every("certificatefile")...)
	s.UserKnownHosts = expand(l.list("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")...)
	s.GlobalKnownHosts = expand(l.list("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")...)
	return errors.Join(errs...)
}

func (l *lookup) every(keyword string) (values []string) {
	for _, d := range l.found[keyword] {
		values = append(values, d.args[0])
	}
	return values
}

func (l *lookup) list(keyword string, defaults ...string) []string {
	if found := l.found[keyword]; len(found) > 0 {
		return found[0].args
	}
	return defaults
}

func (l *lookup) readAgent(s *Settings) (err error) {
	switch socket := l.value("identityagent"); {
	case socket == "none":
	case socket == "" || socket == "SSH_AUTH_SOCK":
		s.AgentSocket = os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${"):
		s.AgentSocket = os.Getenv(socket[1:])
	default:
		s.AgentSocket, err = l.expandPath(socket)
	}
	return err
}
