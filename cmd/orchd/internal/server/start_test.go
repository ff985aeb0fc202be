package server

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"orchd/cmd/orchd/internal/runner"
	"orchd/cmd/orchd/internal/server/login"
)

// bare opens a server with no hosts, whose config has only that serve.
func bare(t *testing.T, dir, serve string) (*Server, error) {
	config := filepath.Join(dir, "orchd.yaml")
	if err := os.WriteFile(config, []byte("{kubernetes: false, state_dir: state, serve: {"+serve+"}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), runner.Runner{ConfigFile: config})
	if err == nil {
		ended := make(chan error)
		go func() { ended <- s.Serve(t.Context()) }()
		t.Cleanup(func() { <-ended })
	}
	return s, err
}

func TestAFaultyConfigStopsTheStart(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	r.write("token", tokenOf(asker))
	r.write("empty", "\n")
	for serve, cause := range map[string]string{
		`listen: "192.0.2.1:8440"`:                               "needs tls, or behind_proxy",
		`listen: ":8440"`:                                        "needs tls, or behind_proxy",
		`listen: localhost`:                                      "HOST:PORT",
		`tls: {cert_file: token, key_file: token}`:               "serve.tls",
		`url: "https://orchd.example/sub"`:                       "only the scheme",
		`users: {a: {role: admin, token_file: token}}`:           "not one of viewer, operator",
		`users: {a: {role: viewer, token_file: missing}}`:        "serve.users.a",
		`users: {a: {role: viewer, token_file: empty}}`:          "must hold one token",
		`users: {"(server)": {role: viewer, token_file: token}}`: "is no name",
		`approval: {required: [removl]}`:                         `did you mean "removal"`,
		`orchestrations: {update: token}`:                        "name of a built-in",
		`orchestrations: {mine: missing.yaml}`:                   "serve.orchestrations.mine",
		`schedules: [{cron: "0 2 * *", run: update}]`:            "cron: expected exactly 5 fields",
		`schedules: [{cron: "0 2 30 2 *", run: update}]`:         "never comes",
		`schedules: [{cron: "TZ=UTC", run: update}]`:             "its own key",
		`schedules: [{cron: "@daily", run: exec}]`:               "no orchestration called",

		`schedules: [{cron: "@daily", zone: Europe/Berln, run: update}]`:                        "no time zone",
		`schedules: [{cron: "@daily", run: update, params: {pakages: true}}]`:                   `did you mean "packages"`,
		`schedules: [{cron: "@daily", run: update, params: {batch: many}}]`:                     "batch",
		`users: {a: {role: viewer, token_file: token}, b: {role: operator, token_file: token}}`: "the same token",
	} {
		if !strings.HasPrefix(serve, "listen") {
			serve += `, listen: "127.0.0.1:0"`
		}
		if _, err := bare(t, r.dir, serve); err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("%s: got %v, want %q", serve, err, cause)
		}
	}
}

func TestTheOwnerLogsInOverTLSAndNobodyElseDoes(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"orchd.example"})
	r.must(err)
	r.must(os.WriteFile(filepath.Join(r.dir, "tls.pem"), slices.Concat(chain, key), 0o600))
	const serve = `listen: "127.0.0.1:0", tls: {cert_file: tls.pem, key_file: tls.pem}`
	s, err := bare(t, r.dir, serve)
	r.must(err)
	if _, err := bare(t, r.dir, serve); err == nil || !strings.Contains(err.Error(), "another `orchd serve`") {
		t.Errorf("a second server on the folder: %v", err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	secure := http.Client{CheckRedirect: client.CheckRedirect, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer secure.CloseIdleConnections()
	get := func(url string, want int) []*http.Cookie {
		request, err := http.NewRequest(http.MethodGet, url, nil)
		r.must(err)
		request.Host = "orchd.example"
		response, err := secure.Do(request)
		r.must(err)
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Fatalf("%s: status %d, want %d", url, response.StatusCode, want)
		}
		return response.Cookies()
	}
	get(s.URL()+"/api/v1/runs", 401)
	get(s.URL()+"/login?token=", 401)
	if cookies := get(s.OwnerLink(), 303); !cookies[0].Secure || len(s.tokens.Owner()) < login.StrongToken {
		t.Errorf("the link %s gives %s", s.OwnerLink(), cookies[0])
	}
}

func TestAProviderThatIsDownLocksNoTokenOut(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	r := newRig(t, plainHosts(1), `
  oidc: {issuer: "`+down.URL+`", client_id: orchd, roles: {viewer: ["*"]}}
`)
	r.do(nobody, "GET /login/provider", "").is(502, "a token still works")
	r.do(nobody, "GET /login/callback?code=x&state=y", "").is(401, "not begun in this browser")
	r.do(nobody, "GET /runs", "", "Cookie", r.session(asker)).is(200)
}
