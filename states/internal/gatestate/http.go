package gatestate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"orchd/modules/web"
	"orchd/states/site"
)

// An access says how to reach a service from the admin node.
type access struct {
	URL          address       `yaml:"url" arg:"required,short" doc:"The http or https URL."`
	CAFile       absolutePath  `yaml:"ca_file" doc:"The CA bundle; by default the system's."`
	Token        string        `yaml:"token" doc:"A bearer token."`
	TokenFile    absolutePath  `yaml:"token_file" doc:"A file that holds a bearer token."`
	Username     string        `yaml:"username" doc:"The user name for basic authentication."`
	Password     string        `yaml:"password" doc:"The password for basic authentication."`
	PasswordFile absolutePath  `yaml:"password_file" doc:"A file that holds the password."`
	Timeout      time.Duration `yaml:"timeout" doc:"How long a request may take; by default 10s."`
}

func (a *access) vet() error {
	given := 0
	for _, credential := range []string{a.Token, string(a.TokenFile), a.Password, string(a.PasswordFile)} {
		if credential != "" {
			given++
		}
	}
	if given > 1 {
		return errors.New("give only one of token, token_file, password and password_file")
	}
	if (a.Username == "") != (a.Password == "" && a.PasswordFile == "") {
		return errors.New("username and password (or password_file) go together")
	}
	return nil
}

func (a *access) get(ctx context.Context, target *url.URL) ([]byte, error) {
	return web.Endpoint{
		URL: target.String(), CAFile: string(a.CAFile), Username: a.Username, Timeout: cmp.Or(a.Timeout, readTimeout),
		Token:    web.Secret{Text: a.Token, File: string(a.TokenFile)},
		Password: web.Secret{Text: a.Password, File: string(a.PasswordFile)},
	}.Get(ctx)
}

type address struct{ parsed *url.URL }

func (a *address) UnmarshalText(text []byte) (err error) {
	if a.parsed, err = web.ParseURL(string(text)); err == nil && a.parsed.User != nil {
		return errors.New("credentials in a URL are not masked; give them as username and password, or password_file")
	}
	return err
}

// String leaves out the query, which may hold a credential.
func (a *address) String() string {
	return (&url.URL{Scheme: a.parsed.Scheme, Host: a.parsed.Host, Path: a.parsed.Path}).String()
}

// An absolutePath names a file on the admin node. The pillar may come from an API, so it has no folder to be relative to.
type absolutePath string

func (p *absolutePath) UnmarshalText(text []byte) error {
	if !filepath.IsAbs(string(text)) {
		return errors.New("the path must be absolute")
	}
	*p = absolutePath(text)
	return nil
}

type httpGate struct {
	Access   access `yaml:",inline"`
	Contains string `yaml:"contains" doc:"Text that the reply must hold."`
}

func (g *httpGate) Vet() error { return g.Access.vet() }

func (g *httpGate) String() string { return "http " + g.Access.URL.String() }

func (g *httpGate) read(ctx context.Context, _ *site.Site) (map[string]string, error) {
	body, err := g.Access.get(ctx, g.Access.URL.parsed)
	if err == nil && !bytes.Contains(body, []byte(g.Contains)) {
		err = fmt.Errorf("the reply lacks %q", g.Contains)
	}
	return nil, err
}
