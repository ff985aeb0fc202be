package kube

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"orchd/modules/kube/kubetest"
)

func TestRequestsFailOverToALearnedServer(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	cluster.AddControlPlane("cp2", cluster.Serve(cluster).Listener.Addr().String())
	client := connect(t, cluster)
	_, err := client.Nodes(t.Context())
	must(t, err)
	kubetest.Stop(cluster.Home)

	must(t, client.patchNode(t.Context(), "w1", cordonPatch()))
	if !cluster.Node("w1").Spec.Unschedulable {
		t.Error("the request's body did not arrive")
	}
	wantError(t, client.ProbeHome(t.Context(), "/readyz"), "connection refused")
}

func TestAProbeIgnoresAReplyThatRacesTheHangUp(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotFirstResponseByte: cancel})
		if _, err := get(ctx, server.Client().Transport, server.URL, nil); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	}
}

func cordonPatch() *nodePatch {
	var patch nodePatch
	patch.Metadata.ResourceVersion, patch.Spec.Unschedulable = "0", new(true)
	return &patch
}

func TestASeededServerStandsInForABalancerWithoutBackends(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	var asked atomic.Int32
	balancer := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	client := connectTo(t, cluster, balancer.URL)
	client.AddAPIServers(cluster.Home.Listener.Addr().String())
	for range 3 {
		_, err := client.getNode(t.Context(), "w1")
		must(t, err)
	}
	if asked.Load() != 1 {
		t.Errorf("the failed server was asked %d times", asked.Load())
	}
}

// muteConn loses what is written to it once dead is set.
type muteConn struct {
	net.Conn
	dead *atomic.Bool
}

func (m muteConn) Write(data []byte) (int, error) {
	if m.dead.Load() {
		return len(data), nil
	}
	return m.Conn.Write(data)
}

func TestRequestsFailOverWhenTheConnectionDiesSilently(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	client := connect(t, cluster)
	client.AddAPIServers(cluster.Serve(cluster).Listener.Addr().String())
	var dead atomic.Bool
	base, dial := client.servers.base, client.servers.base.DialContext
	base.ResponseHeaderTimeout = 0 // only the pings can notice
	base.HTTP2.SendPingTimeout, base.HTTP2.PingTimeout = 50*time.Millisecond, 500*time.Millisecond
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil && address == client.servers.home.Host {
			conn = muteConn{conn, &dead}
		}
		return conn, err
	}
	_, err := client.getNode(t.Context(), "w1")
	must(t, err)
	dead.Store(true)
	_, err = client.getNode(t.Context(), "w1")
	must(t, err)
}

func TestAServerThatTheCADoesNotVouchForGetsNoRequest(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t, "w1")
	client := connect(t, cluster)
	// The certificate is for 127.0.0.1 only.
	misnamed := strings.Replace(cluster.Serve(cluster).Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	client.AddAPIServers(misnamed)
	kubetest.Stop(cluster.Home)

	_, err := client.Node(t.Context(), "w1")
	wantError(t, err, "connection refused", "certificate")
	if err := client.ProbeAPIServer(t.Context(), misnamed, "/readyz", nil); !errors.Is(err, ErrHopeless) || cluster.Count("") > 0 {
		t.Errorf("got %v, and %d requests arrived", err, cluster.Count(""))
	}
}

func TestAnUnverifiedServerIsProbedWithoutCredentials(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	other := cluster.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	client, err := newClient(&rest.Config{Host: cluster.Home.URL, BearerToken: "secret", TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	must(t, err)
	defer client.Close()
	must(t, client.ProbeAPIServer(t.Context(), other.Listener.Addr().String(), "/readyz", nil))
}

func TestAddAPIServersSuppliesTheUsualPort(t *testing.T) {
	t.Parallel()
	client := connect(t, kubetest.New(t))
	client.AddAPIServers("192.0.2.1", "", "2001:db8::1", "192.0.2.1:6443", "cp3:8443")
	if got := strings.Join(client.servers.order()[1:], " "); got != "192.0.2.1:6443 [2001:db8::1]:6443 cp3:8443" {
		t.Errorf("got %s", got)
	}
}

func TestConnectNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	cluster := kubetest.New(t)
	_, err := Connect(Options{Kubeconfig: filepath.Join(t.TempDir(), "absent")})
	wantError(t, err, "kubeconfig", "absent")
	_, err = Connect(Options{Kubeconfig: cluster.Kubeconfig(cluster.Home.URL), Context: "prod"})
	wantError(t, err, `"prod"`)
}

func TestAWaitThatIsCutShortKeepsTheLastRealCause(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	looks := 0
	err := Poll(ctx, ignore, func(ctx context.Context) error {
		if looks++; looks == 1 {
			return errors.New("the real cause")
		}
		cancel()
		return ctx.Err()
	})
	wantError(t, err, "the real cause")
}
