package server

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net"
	"net/http"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
)

const (
	sessionCookie = "session"
	// attemptCookie holds a login that is under way at the provider, and the page that it is to end on.
	attemptCookie = "attempt"
)

// cookieName has the port, since a browser would give the servers of two clusters on one host the same cookies.
func (s *Server) cookieName(kind string) string {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return "orchd_" + kind + "_" + port
}

// setCookie removes the cookie if life is negative. It is Lax, so that a link from a chat and the way back from the provider work.
func (s *Server) setCookie(c call, kind, value string, life time.Duration) {
	http.SetCookie(c.w, &http.Cookie{
		Name: s.cookieName(kind), Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(s.baseOf(c), "https:"),
	})
}

func (s *Server) baseOf(c call) string {
	if s.settings.BehindProxy && s.settings.URL == "" && c.Header.Get("X-Forwarded-Proto") != "http" {
		return "https://" + c.Host
	}
	return s.base(c.Host)
}

type loginView struct {
	Next, Error     string
	Provider, Owner bool
}

func (s *Server) showLogin(c call, status int, next, failure string) error {
	return s.render(c, status, "login", "Log in", loginView{Next: localPath(next), Error: failure, Provider: s.provider != nil, Owner: s.tokens.Owner() != ""})
}

func (s *Server) loginPage(c call) error {
	query := c.URL.Query()
	if query.Has("token") {
		return s.logIn(c, query.Get("token"), query.Get("next"))
	}
	return s.showLogin(c, http.StatusOK, query.Get("next"), "")
}

func (s *Server) loginWithToken(c call) error {
	form, err := c.form()
	if err != nil {
		return err
	}
	return s.logIn(c, form.Get("token"), form.Get("next"))
}

func (s *Server) logIn(c call, token, next string) error {
	user, err := s.userOfToken(c, token)
	if err != nil {
		return err
	}
	return s.beginSession(c, user, strings.TrimSpace(token), next)
}

func (s *Server) beginSession(c call, user login.User, token, next string) error {
	secret, err := s.sessions.Begin(user, token)
	if err != nil {
		return err
	}
	user.Address = c.user.Address
	s.record(user, "login", strings.TrimSpace("as "+string(user.Role)+" "+user.Subject))
	s.setCookie(c, sessionCookie, secret, login.TokenLife)
	return c.goTo(localPath(next), nil)
}

func (s *Server) logOut(c call) error {
	if cookie, err := c.Cookie(s.cookieName(sessionCookie)); err == nil {
		if err := s.sessions.End(cookie.Value); err != nil {
			return err
		}
	}
	s.record(c.user, "logout", "")
	s.setCookie(c, sessionCookie, "", -time.Second)
	return c.goTo("/login", nil)
}

var errNoProvider = problem.New(http.StatusNotFound, "the config names no login provider; log in with a token")

func (s *Server) goToProvider(c call) error {
	if s.provider == nil {
		return errNoProvider
	}
	secret := rand.Text()
	destination, err := s.provider.Begin(c.Context(), s.baseOf(c)+"/login/callback", secret)
	s.setCookie(c, attemptCookie, secret+"."+base64.RawURLEncoding.EncodeToString([]byte(c.URL.Query().Get("next"))), 10*time.Minute)
	return c.goTo(destination, err)
}

func (s *Server) backFromProvider(c call) error {
	if s.provider == nil {
		return errNoProvider
	}
	query := c.URL.Query()
	if query.Has("error") {
		return problem.New(http.StatusUnauthorized, "the provider has refused the login: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	var secret, encoded string
	if cookie, err := c.Cookie(s.cookieName(attemptCookie)); err == nil {
		secret, encoded, _ = strings.Cut(cookie.Value, ".")
	}
	s.setCookie(c, attemptCookie, "", -time.Second)
	user, err := s.provider.Finish(c.Context(), s.baseOf(c)+"/login/callback", secret, query.Get("state"), query.Get("code"))
	if err != nil {
		return err
	}
	if user.Role == "" {
		return problem.New(http.StatusForbidden, "%s is in no group that serve.oidc.roles names; ask whoever runs this server for a role", user.Name)
	}
	next, _ := base64.RawURLEncoding.DecodeString(encoded) // localPath makes do with anything.
	return s.beginSession(c, user, "", string(next))
}

// localPath keeps a login from leading to another site.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.HasPrefix(path, "/login") ||
		strings.ContainsFunc(path, func(r rune) bool { return r == '\\' || r <= ' ' }) {
		return "/"
	}
	return path
}
