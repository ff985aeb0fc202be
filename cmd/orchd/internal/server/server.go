// Package server is orchd's second front end: an API and pages over the same runner as the command line.
//
//	catalog  what may be run, and with which parameters
//	queue    requests, approvals, turns and schedules
//	runs     the stored runs, read once for all viewers
//	login    tokens, sessions and OpenID Connect
//	audit    who did what
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"orchd/cmd/orchd/internal/config"
	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/audit"
	"orchd/cmd/orchd/internal/server/catalog"
	"orchd/cmd/orchd/internal/server/login"
	"orchd/cmd/orchd/internal/server/queue"
	"orchd/cmd/orchd/internal/server/runs"
	"orchd/engine/store"
)

// mostConnections leaves file descriptors for the run.
const mostConnections = 2000

// A Server holds its state folder and its port from Open until Serve returns.
type Server struct {
	settings config.Serve
	runner   *runner.Runner
	lock     *flock.Flock
	listener net.Listener
	// certificate is nil without TLS, and provider without OIDC.
	certificate *certificate
	provider    *login.Provider

	tokens   *login.Tokens
	sessions *login.Sessions
	limiter  login.Limiter
	audit    *audit.Log
	catalog  *catalog.Catalog
	queue    *queue.Queue
	runs     *runs.Index
	status   statusCache
	streams  streams

	failedLogins atomic.Int64
	stopping     atomic.Bool
}

// Open reads the config's `serve` and the state folder, and listens. The rest of the config is read anew for each plan and run.
func Open(ctx context.Context, r runner.Runner) (_ *Server, err error) {
	c, err := config.Load(r.ConfigFile)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(string(c.StateDir), "serve")
	s := &Server{
		settings: c.Serve, runner: &r, lock: flock.New(filepath.Join(dir, "lock")),
		audit: audit.New(filepath.Join(dir, "audit.jsonl")), runs: runs.NewIndex(store.Store{Dir: string(c.StateDir)}),
	}
	quiet := r
	quiet.Log, s.status.runner = r.Log.Level(zerolog.ErrorLevel), &quiet // A page on the wall would repeat each warning all day.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	if locked, err := s.lock.TryLock(); !locked {
		return nil, cmp.Or[error](err, &runner.Error{Kind: runner.Busy, Message: "another `orchd serve` is using the state folder " + string(c.StateDir)})
	}
	defer func() {
		if err != nil {
			s.lock.Close()
		}
	}()
	if err := s.openLogins(dir); err != nil {
		return nil, err
	}
	if s.catalog, err = catalog.New(ctx, s.runner, s.settings); err != nil {
		return nil, err
	}
	s.queue, err = queue.Open(ctx, queue.Options{
		Dir: filepath.Join(dir, "requests"), Settings: s.settings, Runner: s.runner, Catalog: s.catalog, Runs: s.runs, Audit: s.audit,
	})
	if err != nil {
		return nil, err
	}
	return s, s.listen()
}

func (s *Server) openLogins(dir string) (err error) {
	warn := func(text string) { s.runner.Log.Warn().Msg(text) }
	if s.tokens, err = login.NewTokens(s.settings, warn); err != nil {
		return err
	}
	if s.provider, err = login.NewProvider(s.settings.OIDC); err != nil {
		return err
	}
	if len(s.settings.Approval.Required) > 0 && s.provider == nil && len(s.settings.Users) < 2 {
		warn("serve.approval needs a second operator, and serve.users has none")
	}
	s.sessions, err = login.OpenSessions(filepath.Join(dir, "sessions.json"), s.tokens, s.provider)
	return err
}

func (s *Server) listen() (err error) {
	if s.settings.TLS != nil {
		s.certificate = &certificate{files: *s.settings.TLS}
		if _, err := s.certificate.get(nil); err != nil {
			return fmt.Errorf("serve.tls: %w", err)
		}
	}
	if s.listener, err = net.Listen("tcp", s.settings.Listen.Address()); err != nil {
		// The address may yet come up, or be given back, so this is no fault of the config.
		return &runner.Error{Kind: runner.Failed, Message: fmt.Sprintf("serve.listen: %v", err)}
	}
	s.listener = netutil.LimitListener(s.listener, mostConnections)
	return nil
}

// URL is where people reach the server.
func (s *Server) URL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return s.base(address.String())
}

// base is the server's URL for a client that knows it under that host.
func (s *Server) base(host string) string {
	switch {
	case s.settings.URL != "":
		return strings.TrimSuffix(string(s.settings.URL), "/")
	case s.certificate != nil:
		return "https://" + host
	}
	return "http://" + host
}

// OwnerLink logs its holder in as an operator. It is empty where the config has users.
func (s *Server) OwnerLink() string {
	if token := s.tokens.Owner(); token != "" {
		return s.URL() + "/login?token=" + token
	}
	return ""
}

// Serve works until ctx ends. It then answers only those who look, until the hosts in flight have finished.
func (s *Server) Serve(ctx context.Context) error {
	defer s.lock.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answering, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	s.status.ctx = answering
	s.status.recent(time.Time{}) // A look remembers the hosts, which a rescue will need.
	defer s.status.looks.Wait()
	web := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return answering },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: log.New(httpLog{s.runner.Log}, "", 0),
	}
	failure := make(chan error, 1)
	go func() {
		defer stop()
		if s.certificate == nil {
			failure <- web.Serve(s.listener)
			return
		}
		web.TLSConfig = &tls.Config{GetCertificate: s.certificate.get, MinVersion: tls.VersionTLS12}
		failure <- web.ServeTLS(s.listener, "", "")
	}()
	context.AfterFunc(ctx, func() {
		s.stopping.Store(true)
		s.runner.Log.Info().Msg("stopping: no other host starts, and those in flight finish")
	})
	s.queue.Run(ctx)

	hangUp()
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if web.Shutdown(patience) != nil {
		web.Close()
	}
	if err := <-failure; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// httpLog keeps each failed handshake of a port scanner out of the ordinary log.
type httpLog struct{ log zerolog.Logger }

func (w httpLog) Write(p []byte) (int, error) {
	level := zerolog.ErrorLevel
	if strings.Contains(string(p), "TLS handshake error") {
		level = zerolog.DebugLevel
	}
	w.log.WithLevel(level).Msg(strings.TrimSpace(string(p)))
	return len(p), nil
}
