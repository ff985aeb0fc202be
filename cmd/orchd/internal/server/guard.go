package server

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"orchd/cmd/orchd/internal/server/audit"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/problem"
)

const (
	mostBody = 64 << 10
	// clientPatience is how long a client may take to send a body, or to take what is sent.
	clientPatience = 30 * time.Second
)

var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
}

// guard is the one way to a handler: it checks the host, the origin, the login and the role, and audits what is refused.
func (s *Server) guard(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		if request.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(clientPatience)) // Only a closed connection refuses.
		}
		request.Body = http.MaxBytesReader(w, request.Body, mostBody)
		c := call{Request: request, w: w, user: login.User{Address: s.addressOf(request)}}
		err := s.admit(&c, r)
		if err == nil {
			err = r.handle(s, c)
		}
		if err != nil {
			s.refuse(c, problem.Of(err))
		}
	}
}

func (s *Server) admit(c *call, r route) error {
	if err := cmp.Or(s.checkHost(c.Request), s.checkOrigin(c.Request)); err != nil {
		return err
	}
	if r.role == anybody {
		return nil
	}
	user, err := s.identify(*c)
	if err != nil {
		return err
	}
	user.Address = c.user.Address
	c.user = user
	switch {
	case !user.Role.Covers(r.role):
		return problem.New(http.StatusForbidden, "%s is a %s, and this needs an %s; ask one, or log in as one", user.Name, user.Role, r.role)
	case c.Method == http.MethodPost && s.stopping.Load():
		return problem.New(http.StatusServiceUnavailable, "the server is stopping; try again once it is back")
	}
	return nil
}

// checkHost keeps a site whose DNS name points here from using a visitor's browser.
func (s *Server) checkHost(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	public, _ := url.Parse(string(s.settings.URL)) // The config has checked it.
	listens, _, _ := net.SplitHostPort(s.settings.Listen.Address())
	reached, _, _ := net.SplitHostPort(fmt.Sprint(r.Context().Value(http.LocalAddrContextKey)))
	machine, _ := os.Hostname()
	own := slices.ContainsFunc([]string{"localhost", public.Hostname(), listens, reached, machine}, func(name string) bool { return strings.EqualFold(name, host) })
	if ip, _ := netip.ParseAddr(host); host != "" && (own || ip.IsLoopback() || s.certificate.covers(host)) {
		return nil
	}
	return problem.New(http.StatusForbidden, "this server does not answer to the name %q; if it should, set serve.url", host)
}

// checkOrigin lets another site link to a page, and do nothing else.
func (s *Server) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	own := origin == "" || slices.ContainsFunc([]string{s.base(r.Host), "http://" + r.Host, "https://" + r.Host}, func(o string) bool { return strings.EqualFold(o, origin) })
	site := r.Header.Get("Sec-Fetch-Site")
	if !own || r.Method == http.MethodPost && site != "" && site != "same-origin" && site != "none" {
		return problem.New(http.StatusForbidden, "the request comes from another site, %s", cmp.Or(origin, "which it does not name"))
	}
	return nil
}

// addressOf believes only the last entry of X-Forwarded-For, which the proxy itself has added.
func (s *Server) addressOf(r *http.Request) string {
	forwarded := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if ip, err := netip.ParseAddr(strings.TrimSpace(forwarded[len(forwarded)-1])); err == nil && s.settings.BehindProxy {
		return ip.String()
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

var (
	errNoLogin  = problem.New(http.StatusUnauthorized, "log in first, or send a token as Authorization: Bearer")
	errBadToken = problem.New(http.StatusUnauthorized, "the token is not that of any user")
	errTooMany  = problem.New(http.StatusTooManyRequests, "too many failed logins from your address; wait a minute")
)

func (s *Server) identify(c call) (login.User, error) {
	if header := c.Header.Get("Authorization"); header != "" {
		if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
			return s.userOfToken(c, token)
		}
	}
	if cookie, err := c.Cookie(s.cookieName(sessionCookie)); err == nil {
		if user, found := s.sessions.Find(cookie.Value); found {
			return user, nil
		}
	}
	return login.User{}, errNoLogin
}

// userOfToken takes a strong token even from an address that has failed too often, or anybody could lock the operators out.
func (s *Server) userOfToken(c call, token string) (login.User, error) {
	token = strings.TrimSpace(token)
	user, found := s.tokens.Find(token)
	if !found || len(token) < login.StrongToken && s.limiter.Spent(c.user.Address) {
		return login.User{}, errBadToken
	}
	return user, nil
}

// refuse answers with the problem. Strangers can neither guess for long nor fill the audit log.
func (s *Server) refuse(c call, p *problem.Problem) {
	stranger := c.user.Name == ""
	failedLogin := stranger && p != errNoLogin && (p.Status == http.StatusUnauthorized || p.Status == http.StatusForbidden)
	if failedLogin {
		s.failedLogins.Add(1)
	}
	switch {
	case failedLogin && !s.limiter.Fail(c.user.Address):
		if p.Status == http.StatusUnauthorized {
			p = errTooMany
			c.w.Header().Set("Retry-After", strconv.Itoa(int(login.FailureInterval.Seconds())))
		}
	case failedLogin, !stranger && (c.Method == http.MethodPost || p.Status == http.StatusForbidden):
		s.record(c.user, "deny", fmt.Sprintf("%s %s: %d %s", c.Method, c.URL.Path, p.Status, p.Detail))
	}
	if p.Status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="orchd"`)
	}
	if c.fromProgram() {
		_ = c.send(p.Status, "application/problem+json", toJSON(p))
	} else {
		s.problemPage(c, p)
	}
}

// record audits what changes no request, and so need not fail with the log.
func (s *Server) record(user login.User, action, detail string) {
	if err := s.audit.Add(audit.Entry{User: user.Name, Address: user.Address, Action: action, Detail: detail}); err != nil {
		s.runner.Log.Error().Msg(err.Error())
	}
}
