package kube

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"orchd/modules/kube/kubetest"
)

func caOf(server *httptest.Server) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// connectAs writes a kubeconfig into dir, from the fields of its cluster and its user.
func connectAs(t *testing.T, dir, cluster, user string) *Client {
	t.Helper()
	path := filepath.Join(dir, "kubeconfig")
	must(t, os.WriteFile(path, fmt.Appendf(nil, `---
{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}], clusters: [{name: c, cluster: {%s}}], users: [{name: c, user: {%s}}]}`,
		cluster, user), 0o600))
	client, err := Connect(Options{Kubeconfig: path})
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// accessProxy serves the cluster under a name and a CA of its own.
func accessProxy(t *testing.T, cluster *kubetest.Cluster) (proxy *httptest.Server, ca string) {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"proxy.test"})
	must(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	must(t, err)
	proxy = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/cluster-info") {
			cluster.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			Data:     map[string]string{"kubeconfig": "clusters: [{name: '', cluster: {certificate-authority-data: " + caOf(cluster.Home) + "}}]"},
		})
	}))
	proxy.TLS, proxy.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	proxy.StartTLS()
	t.Cleanup(func() { kubetest.Stop(proxy) })
	return proxy, base64.StdEncoding.EncodeToString(chain)
}

func TestAnAccessProxyWithItsOwnCA(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	proxy, ca := accessProxy(t, cluster)
	direct := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the proxy's token reached an API server")
		}
		if r.URL.Path != "/readyz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})).Listener.Addr().String()
	fields := fmt.Sprintf("server: %q, certificate-authority-data: %s", proxy.URL, ca)
	for _, name := range []string{"", ", tls-server-name: proxy.test"} {
		client := connectAs(t, t.TempDir(), fields+name, "token: test")
		client.AddAPIServers(direct)
		wantError(t, client.ProbeAPIServer(t.Context(), direct, "/livez", nil), "500")
		must(t, client.ProbeAPIServer(t.Context(), direct, "/readyz", nil))
		must(t, client.ProbeHome(t.Context(), "/readyz"))
	}

	client := connectAs(t, t.TempDir(), fields, "token: test")
	client.AddAPIServers(direct)
	kubetest.Stop(proxy)
	if _, err := client.api.CoreV1().Nodes().Get(t.Context(), "w1", metav1.GetOptions{}); err == nil || untrusted(err) {
		t.Errorf("a proxy that is down for a moment is not waited for: %v", err)
	}
}

func TestEveryFormOfCredential(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	var seen atomic.Value
	server := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization") + r.Header.Get("Impersonate-User"))
		r.Header.Set("Authorization", "Bearer test")
		cluster.ServeHTTP(w, r)
	}))
	dir := t.TempDir()
	const execKind = `"apiVersion": "client.authentication.k8s.io/v1"`
	for name, text := range map[string]string{
		"token":  "from-file\n",
		"answer": `{` + execKind + `, "kind": "ExecCredential", "status": {"token": "from-plugin"}}`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	idToken := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 99999999999}`)) + ".e30"
	for user, want := range map[string]string{
		"tokenFile: token":         "Bearer from-file",
		"username: a, password: b": "Basic YTpi",
		"token: t, as: admin":      "Bearer tadmin",
		"exec: {" + execKind + ", interactiveMode: Never, command: cat, args: ['" + dir + "/answer']}":                         "Bearer from-plugin",
		"auth-provider: {name: oidc, config: {idp-issuer-url: '" + server.URL + "', client-id: c, id-token: " + idToken + "}}": "Bearer " + idToken,
	} {
		// A tunnel to an API server: the CA is the cluster's, but the name is not the address.
		client := connectAs(t, dir, fmt.Sprintf("server: %q, tls-server-name: example.com, certificate-authority-data: %s", server.URL, caOf(server)), user)
		_, err := client.Node(t.Context(), "w1")
		if err != nil || seen.Swap("") != want {
			t.Errorf("%s: the request lacked %q: %v", user, want, err)
		}
		if err := client.ProbeAPIServer(t.Context(), server.Listener.Addr().String(), "/readyz", nil); err != nil || seen.Swap("") != want {
			t.Errorf("%s: the probe lacked %q: %v", user, want, err)
		}
	}
}

// connectProxy tunnels as a corporate proxy does, and counts the tunnels.
func connectProxy(t *testing.T, tunnels *atomic.Int32) *httptest.Server {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		tunnels.Add(1)
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func TestEveryWayToAServer(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	anyone := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer test")
		cluster.ServeHTTP(w, r)
	})
	plain, prefixed := httptest.NewServer(anyone), cluster.Serve(http.StripPrefix("/k8s/clusters/c-1", anyone))
	t.Cleanup(plain.Close)
	var tunnels atomic.Int32
	dir, home := t.TempDir(), cluster.Home.URL
	ca, _ := base64.StdEncoding.DecodeString(caOf(cluster.Home))
	must(t, os.WriteFile(filepath.Join(dir, "ca.crt"), ca, 0o600))
	for _, fields := range []string{
		fmt.Sprintf("server: %q, certificate-authority: ca.crt", home+"/"),
		fmt.Sprintf("server: %q, certificate-authority: ca.crt, disable-compression: true", home),
		fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", home),
		fmt.Sprintf("server: %q", plain.URL),
		fmt.Sprintf("server: %q, certificate-authority: ca.crt", prefixed.URL+"/k8s/clusters/c-1"),
		fmt.Sprintf("server: %q, certificate-authority: ca.crt, proxy-url: %q", home, connectProxy(t, &tunnels).URL),
	} {
		client := connectAs(t, dir, fields, "token: test")
		if _, err := client.Node(t.Context(), "w1"); err != nil || client.ProbeHome(t.Context(), "/readyz") != nil {
			t.Errorf("%s: %v, %v", fields, err, client.ProbeHome(t.Context(), "/readyz"))
		}
	}
	if tunnels.Load() == 0 {
		t.Error("the proxy was not used")
	}
}

func TestAClientCertificateInEveryPlace(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer test")
		cluster.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(func() { kubetest.Stop(server) })
	chain, key, err := cert.GenerateSelfSignedCertKey("user", nil, nil)
	must(t, err)
	const execKind = `"apiVersion": "client.authentication.k8s.io/v1beta1"`
	dir, encode := t.TempDir(), base64.StdEncoding.EncodeToString
	plugin := fmt.Sprintf("#!/bin/sh\ncat <<'END'\n{%s, \"kind\": \"ExecCredential\", \"status\": {\"clientCertificateData\": %q, \"clientKeyData\": %q}}\nEND\n", execKind, chain, key)
	for name, text := range map[string]string{"user.crt": string(chain), "user.key": string(key), "plugin": plugin} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, user := range []string{
		"client-certificate: user.crt, client-key: user.key",
		"client-certificate-data: " + encode(chain) + ", client-key-data: " + encode(key),
		"exec: {" + execKind + ", command: sh, args: ['" + dir + "/plugin']}",
	} {
		client := connectAs(t, dir, fmt.Sprintf("server: %q, certificate-authority-data: %s", server.URL, caOf(server)), user)
		must(t, client.ProbeHome(t.Context(), "/readyz"))
		must(t, client.ProbeAPIServer(t.Context(), server.Listener.Addr().String(), "/readyz", nil))
	}
}

func TestAKubeconfigInSeveralFilesAsWindowsSavesThem(t *testing.T) {
	cluster := kubetest.New(t, "w1")
	dir := t.TempDir()
	var paths []string
	for i, text := range []string{
		"\ufeffcurrent-context: c\r\ncontexts:\r\n- {name: c, context: {cluster: c, user: c, namespace: other}}\r\n",
		`{"users": [{"name": "c", "user": {"token": "test"}}]}`,
		fmt.Sprintf("clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}]", cluster.Home.URL, caOf(cluster.Home)),
	} {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		must(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	t.Setenv("KUBECONFIG", strings.Join(append(paths, filepath.Join(dir, "missing")), string(filepath.ListSeparator)))
	client, err := Connect(Options{})
	must(t, err)
	_, err = client.Node(t.Context(), "w1")
	must(t, err)
}
