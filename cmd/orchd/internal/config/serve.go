package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Serve configures `orchd serve`.
type Serve struct {
	Listen         Listen          `yaml:"listen" doc:"HOST:PORT; by default 127.0.0.1:8440. Beyond loopback it needs tls or behind_proxy."`
	TLS            *TLS            `yaml:"tls" doc:"The server's certificate."`
	BehindProxy    bool            `yaml:"behind_proxy" doc:"Whether a proxy in front of the server provides TLS."`
	URL            URL             `yaml:"url" doc:"Where people reach the server, if not under its own address or a name of its certificate."`
	Users          map[string]User `yaml:"users" doc:"Who may log in with a token, by name."`
	OIDC           *OIDC           `yaml:"oidc" doc:"A provider that people log in with."`
	Orchestrations map[string]Path `yaml:"orchestrations" doc:"Files that may be run beside the built-in ones, by name."`
	Approval       Approval        `yaml:"approval" doc:"What a second operator must approve."`
	Schedules      []Schedule      `yaml:"schedules" doc:"What the server asks for by itself."`
}

var plainName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@+-]*$`)

// Vet keeps tokens off the open network, and names fit for a URL.
func (s *Serve) Vet() error {
	if !s.Listen.isLoopback() && s.TLS == nil && !s.BehindProxy {
		return fmt.Errorf("listen: %s is not on loopback, so it needs tls, or behind_proxy: true", s.Listen)
	}
	if public, _ := url.Parse(string(s.URL)); strings.Trim(public.Path, "/") != "" || public.User != nil || public.RawQuery != "" {
		return errors.New("url: expected only the scheme, the host and the port")
	}
	var names []string
	for name := range s.Users {
		names = append(names, name)
	}
	for name, path := range s.Orchestrations {
		if names = append(names, name); path == "" {
			return fmt.Errorf("orchestrations: %s names no file", name)
		}
	}
	for _, schedule := range s.Schedules {
		names = append(names, cmp.Or(schedule.Name, schedule.Run))
	}
	for _, name := range names {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%q is no name: use letters and digits, and after the first also . _ @ + -", name)
		}
	}
	return nil
}

// Listen is HOST:PORT, or empty for the default.
type Listen string

// Address fills in the default.
func (l Listen) Address() string { return cmp.Or(string(l), "127.0.0.1:8440") }

// UnmarshalText wants a port.
func (l *Listen) UnmarshalText(text []byte) error {
	_, port, _ := net.SplitHostPort(string(text))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%q is not of the form HOST:PORT", text)
	}
	*l = Listen(text)
	return nil
}

func (l Listen) isLoopback() bool {
	host, _, _ := net.SplitHostPort(l.Address())
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// TLS names a certificate and its key.
type TLS struct {
	CertFile Path `yaml:"cert_file" arg:"required" doc:"The certificate, with its chain."`
	KeyFile  Path `yaml:"key_file" arg:"required" doc:"Its key."`
}

// A User is a person or a program with a token.
type User struct {
	Role      string `yaml:"role" arg:"required" enum:"viewer,operator" doc:"A viewer only looks."`
	TokenFile Path   `yaml:"token_file" arg:"required" doc:"A file that holds the token."`
}

// OIDC describes an OpenID Connect provider.
type OIDC struct {
	Issuer           URL      `yaml:"issuer" arg:"required" doc:"The provider's issuer URL."`
	ClientID         string   `yaml:"client_id" arg:"required" doc:"The server's name at the provider."`
	ClientSecretFile Path     `yaml:"client_secret_file" doc:"A file that holds the client's secret."`
	CAFile           Path     `yaml:"ca_file" doc:"The CA bundle; by default the system's."`
	Scopes           []string `yaml:"scopes" doc:"Scopes beside openid; by default those of profile, email and groups that the provider offers."`
	GroupsClaim      string   `yaml:"groups_claim" doc:"The claim that lists a person's groups; by default groups."`
	Roles            Roles    `yaml:"roles" arg:"required" doc:"The groups that have each role; * is everyone whom the provider lets in."`
}

// Roles holds the groups that have each role.
type Roles struct {
	Operator []string `yaml:"operator" doc:"The groups that may change the cluster."`
	Viewer   []string `yaml:"viewer" doc:"The groups that may look."`
}

// Approval says what needs a second operator.
type Approval struct {
	Required []string      `yaml:"required" doc:"The names of the orchestrations."`
	Expires  time.Duration `yaml:"expires" doc:"How long a request waits for its approval, and how long that then holds; by default 24h."`
}
