//go:build e2e

package server

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A person has a browser's cookies, and follows redirects.
type person struct {
	http.Client
	r *rig
}

func (r *rig) person() *person {
	jar, _ := cookiejar.New(nil)
	return &person{http.Client{Jar: jar}, r}
}

// do returns the answer, and where it came from in the end.
func (p *person) do(method, url, body string) (answer, *http.Request) {
	p.r.t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	p.r.must(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := p.Do(request)
	p.r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.r.must(err)
	return answer{p.r.t, method + " " + url, response.StatusCode, response.Header, string(text)}, response.Request
}

func (p *person) want(status int, method, url, body string, texts ...string) {
	p.r.t.Helper()
	got, _ := p.do(method, url, body)
	got.is(status, texts...)
}

// startGlewlwyd starts Debian's OpenID Connect provider, installed or only unpacked, with a user in each of the groups.
func (r *rig) startGlewlwyd(address, callback string, groups ...string) {
	program, err := exec.LookPath("glewlwyd")
	r.must(err)
	program, err = filepath.EvalSymlinks(program)
	r.must(err)
	usr := filepath.Dir(filepath.Dir(program))
	if output, err := exec.Command("sqlite3", filepath.Join(r.dir, "provider.db"),
		".read '"+usr+"/share/dbconfig-common/data/glewlwyd/install/sqlite3'",
		`UPDATE g_user_module_instance SET gumi_parameters = '{"use-glewlwyd-connection": true, "data-format": {"groups": {"multiple": true, "read": true, "write": true}}}'`,
	).CombinedOutput(); err != nil {
		r.t.Fatalf("%v: %s", err, output)
	}
	_, port, _ := net.SplitHostPort(address)
	provider := exec.CommandContext(r.t.Context(), program, "--config-file", r.write("provider.conf", fmt.Sprintf(`
bind_address="127.0.0.1"; port=%s; external_url="http://%s"; login_url="login.html"; api_prefix="api"
log_mode="console"; log_level="ERROR"; cookie_secure=0; admin_scope="g_admin"; profile_scope="g_profile"; hash_algorithm="SHA512"
user_module_path="%[3]s/user"; client_module_path="%[3]s/client"; user_auth_scheme_module_path="%[3]s/scheme"; plugin_module_path="%[3]s/plugin"
database={type="sqlite3"; path="DIR/provider.db"}
`, port, address, usr+"/lib/glewlwyd")))
	provider.Stdout, provider.Stderr = r.t.Output(), r.t.Output()
	r.must(provider.Start())
	r.t.Cleanup(func() { _ = provider.Wait() }) // The test's end kills it.
	r.await("the provider", func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	r.must(err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	r.must(err)
	admin, api := r.person(), "http://"+address+"/api"
	admin.want(200, "POST", api+"/auth/", `{"username": "admin", "password": "password"}`)
	admin.want(200, "POST", api+"/mod/plugin/", fmt.Sprintf(`{"module": "oidc", "name": "oidc", "parameters": {
		"iss": %q, "jwt-type": "rsa", "jwt-key-size": "256", "key": %q, "cert": %q, "jwks-show": true,
		"auth-type-code-enabled": true, "pkce-allowed": true, "pkce-required": true, "email-claim": "mandatory", "allowed-scope": ["openid"],
		"claims": [{"name": "groups", "user-property": "groups", "type": "string", "mandatory": true}]}}`,
		api+"/oidc", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))
	admin.want(200, "PUT", api+"/scope/openid", `{"display_name": "openid", "description": "openid", "password_required": true, "password_max_age": 0}`)
	admin.want(200, "POST", api+"/client/", fmt.Sprintf(`{"client_id": "orchd", "confidential": true, "password": "client-secret", "enabled": true, "scope": [],
		"redirect_uri": [%q], "authorization_type": ["code"], "token_endpoint_auth_method": ["client_secret_basic"]}`, callback))
	for _, group := range groups {
		admin.want(200, "POST", api+"/user/", fmt.Sprintf(`{"username": %q, "password": "their-password", "email": "%[1]s@example.com",
			"enabled": true, "scope": ["openid"], "groups": ["staff", %[1]q]}`, group))
	}
}

func TestPeopleLogInThroughARealProvider(t *testing.T) {
	r := prepare(t, plainHosts(1), `
  approval: {required: [guarded]}
  oidc: {issuer: "PROVIDER/oidc", client_id: orchd, client_secret_file: DIR/client.secret, roles: {operator: [sre], viewer: [support]}}
`)
	address := freeAddress(t)
	api := "http://" + address + "/api"
	r.editConfig("PROVIDER", api)
	r.write("client.secret", "\ufeffclient-secret\r\n")
	r.editConfig("127.0.0.1:0", freeAddress(t))
	r.start()
	orchd := r.server.URL()
	r.startGlewlwyd(address, orchd+"/login/callback", "sre", "support", "sales")

	// This does what the provider's own login page does, and returns the link that leads on from there.
	authenticate := func(name string) (*person, string) {
		p := r.person()
		_, loginPage := p.do("GET", orchd+"/login/provider?next=/audit", "")
		p.want(200, "POST", api+"/auth/", `{"username": "`+name+`", "password": "their-password"}`)
		p.want(200, "PUT", api+"/auth/grant/orchd", `{"scope": "openid"}`)
		return p, loginPage.URL.Query().Get("callback_url") + "&g_continue"
	}
	operator, onward := authenticate("sre")
	operator.want(200, "GET", onward, "", "Audit log", "sre@example.com", "New run")
	operator.want(201, "POST", orchd+"/api/v1/requests", `{"orchestration": "guarded"}`)
	operator.want(403, "POST", orchd+"/api/v1/requests/1/approve", "", "your own")

	viewer, onward := authenticate("support")
	viewer.want(200, "GET", onward, "", "support@example.com (viewer)")
	viewer.want(403, "POST", orchd+"/api/v1/requests/1/approve", "", "needs an operator")

	stranger, onward := authenticate("sales")
	stranger.want(403, "GET", onward, "", "in no group")
	stranger.want(401, "GET", orchd+"/api/v1/runs", "")

	// A login that one browser has begun is of no use in another.
	_, foreign := authenticate("sre")
	other, _ := authenticate("sre")
	other.want(401, "GET", foreign, "", "not begun in this browser")

	if story := r.audited(""); !slices.Contains(story, "sre@example.com login") {
		t.Errorf("the audit log has %q", story)
	}

	// A session outlasts a restart, but no change of the roles.
	r.stop()
	r.start()
	operator.want(200, "GET", orchd+"/api/v1/runs", "")
	r.stop()
	r.editConfig("sre", "others")
	r.start()
	operator.want(401, "GET", orchd+"/api/v1/runs", "")
}
