package config

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"orchd/engine/diag"
	"orchd/engine/document"
	"orchd/engine/pillar"
)

// A Path names a file or folder. It is absolute once decoded.
type Path string

// UnmarshalNode takes a map, or a boolean that says whether there is a cluster.
func (k *Kubernetes) UnmarshalNode(n *document.Node) (faults diag.List) {
	if n.Type == document.Map {
		type fieldsOnly Kubernetes
		return document.Decode(n, (*fieldsOnly)(k))
	}
	enabled, err := document.ParseBool(n.Text)
	if err != nil {
		faults.Add(n.Pos, "kubernetes: expected false, or a map with the keys kubeconfig, context")
	}
	k.Disabled = !enabled
	return faults
}

// UnmarshalNode expands a tilde, and resolves the path against the file that holds it.
func (p *Path) UnmarshalNode(n *document.Node) (faults diag.List) {
	if !n.IsScalar() {
		faults.Add(n.Pos, "expected a path, found %s", n.Describe())
	}
	if n.Text == "" {
		return faults
	}
	path, err := resolve(n.Text, filepath.Dir(n.Pos.File))
	if err != nil {
		faults.Add(n.Pos, "%v", err)
	}
	*p = Path(path)
	return faults
}

func resolve(path, dir string) (string, error) {
	if name, found := strings.CutPrefix(path, "~"); found {
		name, rest, _ := strings.Cut(name, "/")
		home, err := homeOf(name)
		if err != nil {
			return "", fmt.Errorf("cannot expand ~%s: %w", name, err)
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

// homeOf returns a user's home folder, or the caller's for an empty name.
func homeOf(name string) (string, error) {
	lookup := func() (*user.User, error) { return user.Lookup(name) }
	if name == "" {
		if home, err := os.UserHomeDir(); err == nil {
			return home, nil
		}
		lookup = user.Current // Services often run without $HOME.
	}
	account, err := lookup()
	if err != nil {
		return "", err
	}
	return account.HomeDir, nil
}

// A Port is a TCP port, or zero where none was given.
type Port int

// UnmarshalText checks the range.
func (p *Port) UnmarshalText(text []byte) error {
	port, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	*p = Port(port)
	return nil
}

// An Address is an IP address or a DNS name.
type Address string

// UnmarshalText refuses a port, a user or a prefix length in the address.
func (a *Address) UnmarshalText(text []byte) error {
	address := strings.TrimSuffix(strings.TrimPrefix(string(text), "["), "]")
	if _, err := netip.ParseAddr(address); err != nil && (strings.ContainsAny(address, ":@/ \t\n") || strings.HasPrefix(address, "-")) {
		return fmt.Errorf("%q is neither an IP address nor a DNS name; port and user have their own keys", text)
	}
	*a = Address(address)
	return nil
}

// A URL is an HTTP or HTTPS URL.
type URL string

// UnmarshalText does not quote a bad URL, which may hold credentials.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("expected a URL that starts with https:// or http://")
	}
	*u = URL(text)
	return nil
}

// A KeyPattern is a glob for keys of the pillar.
type KeyPattern string

// UnmarshalText checks the glob.
func (k *KeyPattern) UnmarshalText(text []byte) error {
	*k = KeyPattern(text)
	return pillar.CheckSecretPattern(string(text))
}
