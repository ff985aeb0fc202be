package login

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/server/problem"
	"orchd/modules/web"
)

// A Provider logs people in with OpenID Connect. It is first contacted at a login, since it may run on the cluster that is down.
type Provider struct {
	settings   config.OIDC
	secret     string
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// NewProvider returns nil without settings.
func NewProvider(settings *config.OIDC) (*Provider, error) {
	if settings == nil {
		return nil, nil
	}
	var secret string
	if settings.ClientSecretFile != "" {
		var err error
		if secret, err = readToken(settings.ClientSecretFile); err != nil {
			return nil, fmt.Errorf("serve.oidc.client_secret_file: %w", err)
		}
	}
	client, err := web.Endpoint{CAFile: string(settings.CAFile)}.Client()
	if err != nil {
		return nil, fmt.Errorf("serve.oidc.%w", err)
	}
	client.Timeout = 10 * time.Second
	return &Provider{settings: *settings, secret: secret, client: client}, nil
}

// terms changes with the settings that decide who has which role, and so ends the sessions that began under others.
func (p *Provider) terms() string {
	return hash(fmt.Sprintf("%q", []any{p.settings.Issuer, p.settings.ClientID, p.settings.GroupsClaim, p.settings.Roles}))
}

// One secret, which the browser keeps, binds the three proofs of a login to that browser.
func proofs(secret string) (state, nonce, verifier string) {
	return hash("state" + secret), hash("nonce" + secret), hash("verifier" + secret)
}

// Begin returns where to send the browser. callback is where it comes back.
func (p *Provider) Begin(ctx context.Context, callback, secret string) (string, error) {
	_, flow, err := p.discover(ctx, callback)
	if err != nil {
		return "", err
	}
	state, nonce, verifier := proofs(secret)
	return flow.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), nil
}

// Finish returns who has come back. Their role is empty if none of their groups has one.
func (p *Provider) Finish(ctx context.Context, callback, secret, state, code string) (User, error) {
	wantedState, nonce, verifier := proofs(secret)
	if secret == "" || state != wantedState {
		return User{}, problem.New(http.StatusUnauthorized, "this login was not begun in this browser, or took too long; log in again")
	}
	provider, flow, err := p.discover(ctx, callback)
	if err != nil {
		return User{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := flow.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if err != nil {
		return User{}, problem.New(http.StatusUnauthorized, "the provider has not confirmed the login: %v", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, raw)
	if err != nil {
		return User{}, problem.New(http.StatusUnauthorized, "the provider's ID token is not valid: %v", err)
	}
	var said claims
	if id.Nonce != nonce || id.Subject == "" || id.Claims(&said) != nil {
		return User{}, problem.New(http.StatusUnauthorized, "the provider's ID token is not for this login")
	}
	// Some providers tell of the groups only when asked.
	groupsClaim := cmp.Or(p.settings.GroupsClaim, "groups")
	if said[groupsClaim] == nil {
		if info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == id.Subject {
			_ = info.Claims(&said) // What cannot be read gives no role.
		}
	}
	names := slices.Concat(said.texts("preferred_username"), said.texts("email"), []string{id.Subject})
	return User{Name: names[0], Subject: id.Subject, Role: p.roleOf(said.texts(groupsClaim))}, nil
}

func (p *Provider) roleOf(groups []string) Role {
	member := func(group string) bool { return group == "*" || slices.Contains(groups, group) }
	switch {
	case slices.ContainsFunc(p.settings.Roles.Operator, member):
		return Operator
	case slices.ContainsFunc(p.settings.Roles.Viewer, member):
		return Viewer
	}
	return ""
}

func (p *Provider) discover(ctx context.Context, callback string) (*oidc.Provider, *oauth2.Config, error) {
	provider := p.discovered.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), string(p.settings.Issuer)); err != nil {
			return nil, nil, problem.New(http.StatusBadGateway, "the login provider cannot be used, but a token still works: %v", err)
		}
		p.discovered.Store(provider)
	}
	scopes := p.settings.Scopes
	if scopes == nil {
		var offered claims
		_ = provider.Claims(&offered) // It has been read before.
		scopes = slices.DeleteFunc([]string{"profile", "email", "groups"}, func(s string) bool { return !slices.Contains(offered.texts("scopes_supported"), s) })
	}
	return provider, &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.secret, Endpoint: provider.Endpoint(), RedirectURL: callback,
		Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}, nil
}

type claims map[string]json.RawMessage

// texts reads a claim that is a list of texts, or one.
func (c claims) texts(name string) (texts []string) {
	var one string
	if json.Unmarshal(c[name], &one) == nil && one != "" {
		return []string{one}
	}
	_ = json.Unmarshal(c[name], &texts) // Any other type says nothing.
	return texts
}
